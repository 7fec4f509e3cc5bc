"""Steers ONNX Runtime around its kernels that give up accuracy for speed.

On an x86 CPU without VNNI, it adds the products of signed bytes in pairs, in 16 bits, and the sums
saturate. Its kernels for unsigned bytes are exact on every CPU. Adding 128 to both a value and its
zero point changes no result, so signed operands are made unsigned.
"""

import copy
import itertools
from collections.abc import Iterator

import onnx
from onnx import TensorProto, helper

from iree_bench.importers import onnx_nodes

# The positions of each 8-bit operand and of its zero point.
_OPERANDS = {
    "ConvInteger": [(0, 2), (1, 3)],
    "DynamicQuantizeLSTM": [(1, 9), (2, 11)],
    "DynamicQuantizeMatMul": [(1, 3)],
    "MatMulInteger": [(0, 2), (1, 3)],
    "MatMulIntegerToFloat": [(0, 4), (1, 5)],
    "QAttention": [(0, 6), (1, 7)],
    "QGemm": [(0, 2), (3, 5)],
    "QLinearConv": [(0, 2), (3, 5)],
    "QLinearMatMul": [(0, 2), (3, 5)],
}
_OUTPUT_ZERO_POINTS = {"QGemm": 8, "QLinearConv": 7, "QLinearMatMul": 7}
# It lets MatMulNBits round its float input to 8 bits, and doesn't oblige it to.
_ACCURACY_LEVEL = "accuracy_level"
_UP, _DOWN, _UNSIGNED_ZERO = "exact.up", "exact.down", "exact.zero"


def _nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    return (inner for node in graph.node for inner in onnx_nodes.nodes_within(node))


def _has_accuracy_level(node: onnx.NodeProto) -> bool:
    return any(each.name == _ACCURACY_LEVEL for each in node.attribute)


def _has_shortcut(node: onnx.NodeProto) -> bool:
    return node.op_type in _OPERANDS or _has_accuracy_level(node)


def is_quantized(model: onnx.ModelProto) -> bool:
    """Whether it has such kernels, or ONNX Runtime's optimizer may give it some."""
    return any(_has_shortcut(x) or x.op_type == "DequantizeLinear" for x in _nodes(model.graph))


def may_round_floats(model: onnx.ModelProto) -> bool:
    """Whether ONNX Runtime may round floats to 8 bits, to multiply them by quantized weights."""
    nodes = list(_nodes(model.graph))
    dequantized = {x.output[0] for x in nodes if x.op_type == "DequantizeLinear"}
    return any(
        _has_accuracy_level(x)
        or (x.op_type in ("Gemm", "MatMul") and dequantized & {*x.input[:2]} == {x.input[1]})
        for x in nodes
    )


def _signed_bytes(graph: onnx.GraphProto) -> set[str]:
    """The names of the graph's own int8 values, as far as their types are known."""
    values = [*graph.input, *graph.value_info, *graph.output]
    names = {x.name for x in values if x.type.tensor_type.elem_type == TensorProto.INT8}
    return names | {x.name for x in graph.initializer if x.data_type == TensorProto.INT8}


class _Editor:
    def __init__(self) -> None:
        self._names = (f"exact.{number}" for number in itertools.count())

    def edit(self, graph: onnx.GraphProto, signed_outside: set[str]) -> None:
        signed = signed_outside | _signed_bytes(graph)
        nodes = []
        for node in map(copy.deepcopy, graph.node):
            for body in onnx_nodes.bodies(node):
                self.edit(body, signed)
            for attribute in node.attribute:
                if attribute.name == _ACCURACY_LEVEL:
                    attribute.i = 0
            nodes += self._unsigned(node, signed)
        del graph.node[:]
        graph.node.extend(nodes)

    def _shifted(self, source: str, offset: str, to: int, result: str) -> list[onnx.NodeProto]:
        wide, moved = next(self._names), next(self._names)
        return [
            helper.make_node("Cast", [source], [wide], to=TensorProto.INT32),
            helper.make_node("Add", [wide, offset], [moved]),
            helper.make_node("Cast", [moved], [result], to=to),
        ]

    def _unsigned(self, node: onnx.NodeProto, signed: set[str]) -> list[onnx.NodeProto]:
        """The node, between those that convert its operands and its result."""
        given, positions, after = dict(enumerate(node.input)), [], []
        for operand, zero in _OPERANDS.get(node.op_type, []):
            if signed & {given.get(operand), given.get(zero)}:
                positions += [operand, zero]
        if given.get(zero := _OUTPUT_ZERO_POINTS.get(node.op_type, -1)) in signed:
            positions.append(zero)
            result, node.output[0] = node.output[0], next(self._names)
            after = self._shifted(node.output[0], _DOWN, TensorProto.INT8, result)
        before = []
        for position in positions:
            node.input.extend([""] * (position + 1 - len(node.input)))
            source = node.input[position]
            node.input[position] = next(self._names) if source else _UNSIGNED_ZERO
            if source:
                before += self._shifted(source, _UP, TensorProto.UINT8, node.input[position])
        return [*before, node, *after]


def without_shortcuts(model: onnx.ModelProto) -> onnx.ModelProto:
    """A model that means the same, and that ONNX Runtime computes as its operators are defined."""
    if not any(map(_has_shortcut, _nodes(model.graph))):
        return model
    model = onnx.shape_inference.infer_shapes(model)
    _Editor().edit(model.graph, set())
    model.graph.initializer.extend(
        [
            helper.make_tensor(_UP, TensorProto.INT32, [], [128]),
            helper.make_tensor(_DOWN, TensorProto.INT32, [], [-128]),
            helper.make_tensor(_UNSIGNED_ZERO, TensorProto.UINT8, [], [128]),
        ]
    )
    return model
