"""Quantization, and the operators that ONNX Runtime's quantizer writes."""

import math
from collections.abc import Callable

import numpy as np
from onnx import TensorProto, helper

from iree_bench.base import arrays
from iree_bench.formats.onnx.operators import MICROSOFT
from iree_bench.formats.onnx.repairs.arithmetic import converted, is_float8
from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.onnx.repairs.windows import convolved
from iree_bench.formats.repairing import Repair


def _spread(node: Node, parameter: Value) -> Value:
    """A scale or a zero point, in a shape that broadcasts against the node's input."""
    if math.prod(parameter.shape) == 1:
        return parameter.reshape()
    axis = node.get("axis", 1) % node[0].rank
    if block := node.get("block_size"):
        return parameter.take(np.arange(node[0].shape[axis]) // block, axis)
    return parameter.reshape(-1, *[1] * (node[0].rank - axis - 1))


def _numbers(x: Value) -> Value:
    """As float32. IREE has no 4-bit tensors, so such weights are widened first."""
    if x.is_constant and "int4" in x.dtype.name:
        x = x.builder.constant(x.array, np.int8)
    return x.cast(np.float32)


def dequantized(x: Value, scale: Value, zero: Value | None) -> Value:
    real = (_numbers(x) - _numbers(zero) if zero else _numbers(x)) * scale.cast(np.float32)
    return real.cast(scale.dtype)


def _quantized(x: Value, scale: Value, zero: Value | None, dtype: np.dtype[np.generic]) -> Value:
    op, steps = x.builder, (x / scale.cast(x.dtype)).cast(np.float32)
    if is_float8(dtype):
        return converted(steps, dtype)
    shifted = op.Round(steps) + _numbers(zero) if zero else op.Round(steps)
    lowest, highest = arrays.limits(dtype)
    return converted(op.Min(op.Max(shifted, lowest), highest).cast(np.int32), dtype)


def _dequantize_linear(node: Node) -> Value:
    node.require(not node.get("output_dtype"), "it has an output_dtype")
    zero = node.optional(2)
    return dequantized(node[0], _spread(node, node[1]), zero and _spread(node, _numbers(zero)))


def _quantized_type(node: Node) -> np.dtype[np.generic]:
    stated = node.get("output_dtype") or TensorProto.UINT8
    return node[2].dtype if node.optional(2) else helper.tensor_dtype_to_np_dtype(stated)


def _quantize_linear(node: Node) -> Value:
    zero, dtype = node.optional(2), _quantized_type(node)
    node.require(dtype.kind in "iu" or is_float8(dtype), f"it gives {dtype.name}")
    node.require(dtype.kind in "iu" or node.get("saturate", 1), "it doesn't saturate")
    return _quantized(node[0], _spread(node, node[1]), zero and _spread(node, zero), dtype)


def _input(node: Node, position: int) -> Value:
    """The real values of an input that its scale and its zero point follow."""
    return dequantized(node[position], node[position + 1], node.optional(position + 2))


def _output(node: Node, real: Value, position: int, like: int = 0) -> Value:
    zero = node.optional(position + 1)
    return _quantized(real, node[position], zero, (zero or node[like]).dtype)


def _in_float(op_type: str, input_count: int = 1) -> Callable[[Node], Value]:
    """For an operator that is the standard one between dequantizing and quantizing."""

    def build(node: Node) -> Value:
        attributes = dict(node.attributes)
        inputs = [_input(node, 3 * i) for i in range(input_count)]
        channels_last = attributes.pop("channels_last", 0)
        real = node.op.emit(
            op_type, [x.move_axis(-1, 1) if channels_last else x for x in inputs], **attributes
        )[0]
        return _output(node, real.move_axis(1, -1) if channels_last else real, 3 * input_count)

    return build


def _softmax(node: Node) -> Value:
    x, axis = _input(node, 0), node.get("axis", -1)
    if node.get("opset", 13) < 13:  # It was over all the axes from that one on.
        return _output(node, node.op.Softmax(node.op.Flatten(x, axis=axis)).reshape(*x.shape), 3)
    return _output(node, node.op.Softmax(x, axis=axis), 3)


def _concat(node: Node) -> Value:
    inputs = [_input(node, i) for i in range(2, len(node.given), 3)]
    return _output(node, node.op.Concat(*inputs, axis=node.get("axis")), 0, like=2)


def _where(node: Node) -> Value:
    return _output(node, node.op.Where(node[0], _input(node, 1), _input(node, 4)), 7, like=1)


def _convolution(node: Node) -> Value:
    attributes, x = dict(node.attributes), node[0]
    channels_last = attributes.pop("channels_last", 0)
    inputs = [x.move_axis(-1, 1) if channels_last else x, *node.inputs[1:]]
    y = node.op.QLinearConv(*inputs, **attributes)
    return y.move_axis(1, -1) if channels_last else y


def _centred(x: Value, zero: Value | None) -> Value:
    return x.cast(np.int32) - zero.cast(np.int32) if zero else x.cast(np.int32)


def integer_product(a: Value, a_zero: Value | None, b: Value, b_zero: Value | None) -> Value:
    """In int32, so that it is exact."""
    return _centred(a, a_zero) @ _centred(b, b_zero)


def _conv_integer(node: Node, w: int = 1, x_zero: int = 2, w_zero: int = 3) -> Value:
    """The arguments are the positions of those inputs."""
    zero = node.optional(w_zero)
    weights = _centred(node[w], zero and zero.reshape(-1, *[1] * (node[w].rank - 1)))
    return convolved(node, _centred(node[0], node.optional(x_zero)), weights)


def _linear_conv(node: Node) -> Value:
    sums, by_channel = _conv_integer(node, w=3, w_zero=5), (-1, *[1] * (node[0].rank - 2))
    sums = sums + node[8].reshape(*by_channel) if node.optional(8) else sums
    return _output(node, sums.cast(np.float32) * (node[1] * node[4]).reshape(*by_channel), 6)


def _gemm(node: Node) -> Value:
    a = node[0].transpose(1, 0) if node.get("transA") else node[0]
    b = node[3].transpose(1, 0) if node.get("transB") else node[3]
    sums = integer_product(a, node.optional(2), b, node.optional(5))
    sums = sums + node[6] if node.optional(6) else sums
    real = sums.cast(np.float32) * (node[1] * node[4] * node.get("alpha", 1.0))
    return _output(node, real, 7) if node.optional(7) else real


def _matmul_integer(node: Node) -> Value:
    zero = node.optional(2)
    by_row = zero.reshape(-1, 1) if zero and zero.rank == 1 and node[0].rank > 1 else zero
    return integer_product(node[0], by_row, node[1], node.optional(3))


def _matmul(node: Node) -> Value:
    node.require(
        math.prod(node[1].shape) == math.prod(node[6].shape) == 1, "it has a scale for each row"
    )
    sums = integer_product(node[0], node[2], node[3], node[5]).cast(np.float32)
    return _output(node, sums * (node[1].cast(np.float32) * node[4].cast(np.float32)), 6)


def _matmul_integer_to_float(node: Node) -> Value:
    sums = integer_product(node[0], node.optional(4), node[1], node.optional(5))
    real = (sums.cast(np.float32) * (node[2] * node[3]).cast(np.float32)).cast(node[2].dtype)
    return real + node[6] if node.optional(6) else real


def _dynamic_quantize_matmul(node: Node) -> Value:
    a, scale, zero = node.op.emit("DynamicQuantizeLinear", [node[0]], 3)
    real = integer_product(a, zero, node[1], node.optional(3)).cast(np.float32) * (scale * node[2])
    return real + node[4] if node.optional(4) else real


def _unpacked(packed: Value, rows: int, bits: int) -> Value:
    """Each row's values as bytes. The first of those that share a byte is in its low bits."""
    fields = packed.array.reshape(rows, -1, 1) >> np.arange(0, 8, bits, dtype=np.uint8)
    return packed.builder.constant((fields & (2**bits - 1)).reshape(rows, -1))


def _matmul_n_bits(node: Node) -> Value:
    depth, width, block = (node.get(name) for name in ("K", "N", "block_size"))
    bits, blocks, zero = node.get("bits", 4), math.ceil(depth / block), node.optional(3)
    node.require(bits in (2, 4, 8), f"its weights have {bits} bits")
    node.require(not node.optional(4), "it has group indices")
    if zero and zero.dtype == np.uint8:
        zero = _unpacked(zero, width, bits).slice(1, 0, blocks)
    zero = zero.reshape(width, blocks, 1) if zero else node.op.constant(2 ** (bits - 1), np.uint8)
    steps = _unpacked(node[1], width, bits).reshape(width, blocks, block)
    weights = dequantized(steps, node[2].reshape(width, blocks, 1), zero)
    y = node[0] @ weights.reshape(width, -1).slice(1, 0, depth).transpose(1, 0)
    return y + node[5] if node.optional(5) else y


_CONTRIBUTED = {
    "DequantizeLinear": _dequantize_linear,
    "DynamicQuantizeMatMul": _dynamic_quantize_matmul,
    "MatMulIntegerToFloat": _matmul_integer_to_float,
    "MatMulNBits": _matmul_n_bits,
    "QGemm": _gemm,
    "QLinearAdd": _in_float("Add", 2),
    "QLinearAveragePool": _in_float("AveragePool"),
    "QLinearConcat": _concat,
    "QLinearConv": _convolution,
    "QLinearGlobalAveragePool": _in_float("GlobalAveragePool"),
    "QLinearLeakyRelu": _in_float("LeakyRelu"),
    "QLinearMul": _in_float("Mul", 2),
    "QLinearReduceMean": _in_float("ReduceMean"),
    "QLinearSigmoid": _in_float("Sigmoid"),
    "QLinearSoftmax": _softmax,
    "QLinearWhere": _where,
    "QuantizeLinear": _quantize_linear,
}

REPAIRS = {f"{MICROSOFT}.{name}": Repair(build) for name, build in _CONTRIBUTED.items()} | {
    "ConvInteger": Repair(_conv_integer),
    "DequantizeLinear": Repair(_dequantize_linear, lambda node: is_float8(node[0].dtype)),
    "MatMulInteger": Repair(_matmul_integer),
    # IREE gets the bias wrong if each channel has its own scale.
    "QLinearConv": Repair(
        _linear_conv, lambda node: node.optional(8) and math.prod(node[4].shape) > 1
    ),
    "QLinearMatMul": Repair(_matmul, lambda node: node[0].rank > 2),
    "QuantizeLinear": Repair(_quantize_linear, lambda node: is_float8(_quantized_type(node))),
}
