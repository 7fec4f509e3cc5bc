"""Finds what the integers at an ONNX graph's inputs and outputs stand for."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import onnx
from onnx import TensorProto, helper, numpy_helper

from iree_bench.contracts.model import Quantization, Scales

_KEEPS_ORDER = ("Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
# The position of the output that holds the classes, and the default axis.
_RANKS = {"ArgMax": (0, 0), "ArgMin": (0, 0), "TopK": (1, -1)}
# The position of the result's scale among the inputs. Its zero point comes next.
_QUANTIZES = {"QLinearConv": 6, "QLinearMatMul": 6, "QuantizeLinear": 1}


def _stored_numbers(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    stored = {tensor.name: tensor for tensor in graph.initializer}
    constants = (node for node in graph.node if node.op_type == "Constant")
    stored |= {x.output[0]: x.attribute[0].t for x in constants if x.attribute[0].name == "value"}
    return {name: tensor for name, tensor in stored.items() if list(tensor.dims) in ([], [1])}


def _quantization(stored: dict[str, onnx.TensorProto], names: Sequence[str]) -> Quantization | None:
    """`names` are those of a scale and of a zero point."""
    if not stored.keys() >= {*filter(None, names)}:
        return None
    scale, *zero_point = (numpy_helper.to_array(stored[x]).item() for x in filter(None, names))
    return Quantization(float(scale), int(sum(zero_point)))


def scales(graph: onnx.GraphProto) -> Scales:
    """Of each input that is dequantized, and each output that is quantized, with one scale."""
    stored, found = _stored_numbers(graph), {}
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            found[node.input[0]] = node.input[1:3]
        elif position := _QUANTIZES.get(node.op_type):
            found[node.output[0]] = node.input[position : position + 2]

    def by_position(ends: Sequence[onnx.ValueInfoProto]) -> dict[int, Quantization]:
        known = {
            i: _quantization(stored, found[x.name]) for i, x in enumerate(ends) if x.name in found
        }
        return {position: each for position, each in known.items() if each}

    return Scales(by_position(graph.input), by_position(graph.output))


def output_steps(graph: onnx.GraphProto) -> dict[int, float]:
    stored, steps = _stored_numbers(graph), {}
    dequantized = {x.output[0]: x.input[1] for x in graph.node if x.op_type == "DequantizeLinear"}
    is_quantized = any(x.op_type.startswith("Q") or "Quantize" in x.op_type for x in graph.node)
    for position, output in enumerate(graph.output):
        if scale := stored.get(dequantized.get(output.name, "")):
            steps[position] = float(numpy_helper.to_array(scale).item())
        elif is_quantized and output.type.tensor_type.elem_type in (
            TensorProto.INT8,
            TensorProto.UINT8,
        ):
            steps[position] = 1.0
    return steps


class Ranking(NamedTuple):
    scores: str
    axis: int | None  # None if the scores are an input, in which there is no rounding error.


def rankings(graph: onnx.GraphProto) -> dict[int, Ranking]:
    """By the position of each output that holds classes."""
    producers, found = {name: node for node in graph.node for name in node.output}, {}
    for position, output in enumerate(graph.output):
        name = output.name
        while (node := producers.get(name)) and node.op_type in _KEEPS_ORDER:
            name = node.input[0]
        if node and node.op_type in _RANKS and name == node.output[_RANKS[node.op_type][0]]:
            axis = next((x.i for x in node.attribute if x.name == "axis"), _RANKS[node.op_type][1])
            found[position] = Ranking(node.input[0], axis if node.input[0] in producers else None)
    return found


def with_scores(model: onnx.ModelProto) -> onnx.ModelProto:
    """The scores take the place of each output that holds classes."""
    scoring, names = copy.deepcopy(model), [each.name for each in model.graph.output]
    for position, (scores, axis) in rankings(model.graph).items():
        if axis is not None:
            # Two outputs may rank the same scores, and each needs its own name.
            is_taken = scores in names
            names[position] = f"{scores} for output {position}" if is_taken else scores
            if is_taken:
                scoring.graph.node.append(helper.make_node("Identity", [scores], [names[position]]))
    known = {each.name: each for each in [*model.graph.value_info, *model.graph.output]}
    del scoring.graph.output[:]
    scoring.graph.output.extend(known.get(x, onnx.ValueInfoProto(name=x)) for x in names)
    return scoring
