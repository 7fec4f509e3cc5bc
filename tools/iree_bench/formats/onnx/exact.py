"""Steers ONNX Runtime around its kernels that give up accuracy for speed.

On an x86 CPU without VNNI, it adds the products of signed bytes in pairs, in 16 bits, and the sums
saturate. Its kernels for unsigned bytes are exact on every CPU. Adding 128 to both a value and its
zero point changes no result, so signed operands are made unsigned.
"""

import itertools

import numpy as np
import onnx
import onnx_ir as ir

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


def _has_shortcut(node: ir.Node) -> bool:
    return node.op_type in _OPERANDS or _ACCURACY_LEVEL in node.attributes


def is_quantized(model: ir.Model) -> bool:
    """Whether it has such kernels, or ONNX Runtime's optimizer may give it some."""
    return any(_has_shortcut(x) or x.op_type == "DequantizeLinear" for x in model.graph.all_nodes())


def may_round_floats(model: ir.Model) -> bool:
    """Whether ONNX Runtime may round floats to 8 bits, to multiply them by quantized weights."""
    nodes = [*model.graph.all_nodes()]
    dequantized = {x.outputs[0] for x in nodes if x.op_type == "DequantizeLinear"}
    return any(
        _ACCURACY_LEVEL in x.attributes
        or (x.op_type in ("Gemm", "MatMul") and dequantized & {*x.inputs[:2]} == {x.inputs[1]})
        for x in nodes
    )


class _Editor:
    def __init__(self, graph: ir.Graph) -> None:
        self._graph, self._names = graph, (f"exact.{number}" for number in itertools.count())

    def _constant(self, number: int, dtype: type) -> ir.Value:
        value = ir.val(next(self._names), const_value=ir.tensor(np.array(number, dtype)))
        self._graph.register_initializer(value)
        return value

    def _shifted(self, x: ir.Value, by: int, to: ir.DataType) -> list[ir.Node]:
        """The last node gives the result."""
        wide, moved, result = (ir.Value(name=next(self._names)) for _ in range(3))
        result.dtype = to
        return [
            ir.node("Cast", [x], {"to": ir.DataType.INT32}, outputs=[wide], name=""),
            ir.node("Add", [wide, self._constant(by, np.int32)], outputs=[moved], name=""),
            ir.node("Cast", [moved], {"to": to}, outputs=[result], name=""),
        ]

    def make_unsigned(self, node: ir.Node) -> None:
        """Converts its signed operands, and its result."""
        signed = {i for i, x in enumerate(node.inputs) if x and x.dtype == ir.DataType.INT8}
        pairs = [pair for pair in _OPERANDS.get(node.op_type, []) if signed & {*pair}]
        positions = [position for pair in pairs for position in pair]
        if (zero := _OUTPUT_ZERO_POINTS.get(node.op_type, -1)) in signed:
            positions.append(zero)
            result = node.outputs[0]
            after = self._shifted(result, -128, ir.DataType.INT8)
            (last,) = after[-1].outputs
            result.replace_all_uses_with(last, replace_graph_outputs=True)
            after[0].replace_input_with(0, result)
            last.name, result.name, result.type = result.name, last.name, None
            node.append(after)
        for position in positions:
            node.resize_inputs(max(position + 1, len(node.inputs)))
            if given := node.inputs[position]:
                node.prepend(before := self._shifted(given, 128, ir.DataType.UINT8))
            unsigned = before[-1].outputs[0] if given else self._constant(128, np.uint8)
            node.replace_input_with(position, unsigned)


def without_shortcuts(model: ir.Model) -> onnx.ModelProto:
    """A model that means the same, and that ONNX Runtime computes as its operators are defined."""
    proto = ir.serde.serialize_model(model)
    if not any(map(_has_shortcut, model.graph.all_nodes())):
        return proto
    model = ir.serde.deserialize_model(onnx.shape_inference.infer_shapes(proto))
    editor = _Editor(model.graph)
    for node in [*model.graph.all_nodes()]:
        if _ACCURACY_LEVEL in node.attributes:
            node.attributes.add(ir.AttrInt64(_ACCURACY_LEVEL, 0))
        editor.make_unsigned(node)
    return ir.serde.serialize_model(model)
