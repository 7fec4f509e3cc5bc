"""Finds what the integers at an ONNX graph's inputs and outputs stand for."""

from collections.abc import Iterator, Sequence

import onnx_ir as ir

from iree_bench.contracts.model import Quantization, Scales
from iree_bench.formats.model import Ends

_KEEPS_ORDER = ("Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
# The position of the output that holds the classes, and the default axis.
_RANKS = {"ArgMax": (0, 0), "ArgMin": (0, 0), "TopK": (1, -1)}
# The position of the result's scale among the inputs. Its zero point comes next.
_QUANTIZES = {"QLinearConv": 6, "QLinearMatMul": 6, "QuantizeLinear": 1}


def _stored_number(value: ir.Value | None) -> float | None:
    tensor = None if value is None else ir.convenience.get_const_tensor(value)
    return tensor.numpy().item() if tensor is not None and tensor.size == 1 else None


def _quantization(node: ir.Node | None, position: int) -> Quantization | None:
    """From a scale and a zero point among the node's inputs."""
    given = node.inputs[position : position + 2] if node and position else []
    numbers = [_stored_number(each) for each in given if each is not None]
    if not numbers or None in numbers:
        return None
    scale, *zero_point = (each or 0 for each in numbers)
    return Quantization(float(scale), int(sum(zero_point)))


def _scales(graph: ir.Graph) -> Scales:
    """Of each input that is dequantized, and each output that is quantized, with one scale."""
    dequantizers = {x.inputs[0]: x for x in graph if x.op_type == "DequantizeLinear"}
    inputs = [_quantization(dequantizers.get(each), 1) for each in graph.inputs]
    producers = [each.producer() for each in graph.outputs]
    outputs = [_quantization(x, _QUANTIZES.get(x.op_type, 0)) if x else None for x in producers]

    def by_position(found: Sequence[Quantization | None]) -> dict[int, Quantization]:
        return {position: each for position, each in enumerate(found) if each}

    return Scales(by_position(inputs), by_position(outputs))


def _output_steps(graph: ir.Graph) -> Iterator[tuple[int, float]]:
    is_quantized = any(x.op_type.startswith("Q") or "Quantize" in x.op_type for x in graph)
    for position, output in enumerate(graph.outputs):
        node = output.producer()
        if node and node.op_type == "DequantizeLinear" and (x := _stored_number(node.inputs[1])):
            yield position, float(x)
        elif is_quantized and output.dtype in (ir.DataType.INT8, ir.DataType.UINT8):
            yield position, 1.0


def _rankings(graph: ir.Graph) -> Iterator[tuple[int, ir.Value, int | None]]:
    """For each output that holds classes: its position, its scores, and `Ends.class_outputs`."""
    for position, value in enumerate(graph.outputs):
        while (node := value.producer()) and node.op_type in _KEEPS_ORDER and node.inputs[0]:
            value = node.inputs[0]
        if node and node.op_type in _RANKS and (scores := node.inputs[0]):
            index, default = _RANKS[node.op_type]
            axis = node.attributes.get_int("axis", default) if scores.producer() else None
            yield from [(position, scores, axis)] * (value.index() == index)


def _table_sizes(value: ir.Value) -> Iterator[int]:
    """Of the stored tables that its values index."""
    for node, position in value.uses():
        table = node.inputs[0]
        if node.op_type in (*_KEEPS_ORDER, "Slice") and position == 0:
            yield from _table_sizes(node.outputs[0])
        elif node.op_type == "Gather" and position and table and table.const_value is not None:
            yield table.const_value.shape.numpy()[node.attributes.get_int("axis", 0)]


def of(graph: ir.Graph) -> Ends:
    tables = {str(x.name): min(sizes) for x in graph.inputs if (sizes := [*_table_sizes(x)])}
    classes = {position: axis for position, _, axis in _rankings(graph)}
    return Ends(_scales(graph), tables, dict(_output_steps(graph)), classes)


def with_scores(model: ir.Model) -> ir.Model:
    """The scores take the place of each output that holds classes."""
    graph = (scoring := model.clone()).graph
    for position, scores, axis in [*_rankings(graph)]:
        if axis is not None:
            # Two outputs may rank the same scores, and each needs its own name.
            named = ir.Value(name=f"{scores.name} for output {position}")
            graph.append(ir.node("Identity", [scores], outputs=[named]))
            graph.outputs[position] = named
    return scoring
