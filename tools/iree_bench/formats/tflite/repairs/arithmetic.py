"""Elementwise operators, reductions and pools."""

import copy
import math

import numpy as np

from iree_bench.formats.repairing import Repair, always
from iree_bench.formats.tflite.repairs.builder import Value
from iree_bench.formats.tflite.repairs.node import Node

# The converter has no quantized form of these, or no 16-bit form that is right.
_ONLY_FLOAT = """ABS ARG_MIN DIV ELU EQUAL GREATER GREATER_EQUAL L2_NORMALIZATION LESS LESS_EQUAL
LOG_SOFTMAX NOT_EQUAL REDUCE_PROD SQRT"""
_NO_INT16 = "EXP GELU LOG PRELU RSQRT TRANSPOSE_CONV"

# Abramowitz and Stegun's formula 7.1.26 for erf, whose error is at most 1.5e-7.
_ERF_SCALE = 0.3275911
_ERF_COEFFICIENTS = 1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592


def _in_float(node: Node) -> Value:
    y = node.output
    like = np.float32 if y.is_quantized else y
    return node.op.emit(
        node.operator, [x.real for x in node.inputs], y.shape, like, node.given_options
    )


def _softmax(node: Node) -> Value:
    (options := copy.copy(node.options)).beta = 1.0
    x = node[0].real * node.options.beta
    return node.op.emit("SOFTMAX", [x], x.shape, x, options)


def _gelu(node: Node) -> Value:
    """The converter's own formula is out by up to 5e-4."""
    x = node[0]
    size = x.apply("ABS") * math.sqrt(0.5)
    t = node.op.elementwise("DIV", 1, size * _ERF_SCALE + 1)
    series = t * _ERF_COEFFICIENTS[0]
    for coefficient in _ERF_COEFFICIENTS[1:]:
        series = (series + coefficient) * t
    tail = series * (size * size * -1).apply("EXP") * 0.5
    return x * node.op.where(x < 0, tail, 1 - tail)


def _truncate(node: Node) -> Value:
    """TOSA's cast rounds to the nearest integer."""
    x = node[0]
    return node.op.where(x < 0, x.apply("CEIL"), x.apply("FLOOR")).cast(node.output.dtype)


def _saturate(node: Node) -> Value:
    """The converter adds the zero point after it has saturated, so the sum can wrap around."""
    quantization, limits = node.output.tensor.quantization, np.iinfo(node.output.dtype)
    node.require(len(quantization.scale) == 1, "it has a scale for each channel")
    lowest, highest = (
        np.array([limits.min, limits.max]) - quantization.zeroPoint[0]
    ) * quantization.scale[0]
    return node[0].maximum(lowest).minimum(highest)


def _can_wrap(node: Node) -> object:
    is_unsigned = node.output.dtype.kind == "u"
    return node[0].dtype.kind == "f" and (
        is_unsigned or any(node.output.tensor.quantization.zeroPoint)
    )


def _cumulative_sum(node: Node) -> Value:
    x, axis = node[0].real, node[1].array.item() % node[0].rank
    size = x.shape[axis]

    def shifted(values: Value, by: int) -> Value:
        zeros = node.op.constant(np.zeros((*x.shape[:axis], by, *x.shape[axis + 1 :])), x.dtype)
        if node.get("reverse"):
            return node.op.concatenate([values.slice(axis, by, size), zeros], axis)
        return node.op.concatenate([zeros, values.slice(axis, 0, size - by)], axis)

    if node.get("exclusive"):
        x = shifted(x, 1) if size > 1 else x * 0
    for power in range((size - 1).bit_length()):
        x = x + shifted(x, 2**power)
    return x


def _pool(node: Node, name: str, x: Value) -> Value:
    """The converter drops a pool's activation."""
    (options := copy.copy(node.options)).fusedActivationFunction = 0
    return node.op.emit(name, [x], node.output.shape, x, options)


def _activated_pool(node: Node) -> Value:
    return _pool(node, node.operator, node[0]).activated(node.options.fusedActivationFunction)


def _l2_pool(node: Node) -> Value:
    roots = _pool(node, "AVERAGE_POOL_2D", node[0] * node[0]).apply("SQRT")
    return roots.activated(node.options.fusedActivationFunction)


def _local_response_normalization(node: Node) -> Value:
    x, options, channels = node[0], node.options, np.arange(node[0].shape[-1])
    window = node.op.constant(np.abs(channels[:, None] - channels) <= options.radius, x.dtype)
    scale = (x * x).dense(window) * options.alpha + options.bias
    return x * node.op.elementwise("POW", scale, -options.beta)


def _segments(reduction: str, empty: float) -> Repair:
    def build(node: Node) -> Value:
        count, rows = node.output.shape[0], math.prod(node[1].shape)
        belongs = node[1].reshape(1, rows, 1).equals(np.arange(count).reshape(count, 1, 1))
        limits = np.finfo(node[0].dtype) if node[0].dtype.kind == "f" else np.iinfo(node[0].dtype)
        fill = np.clip(empty, limits.min, limits.max)
        return node.op.where(belongs, node[0].reshape(1, rows, -1), fill).reduce(reduction, 1)

    return Repair(build, always)


_QUANTIZED = Repair(_in_float, lambda node: node[0].is_quantized, "computed in float32")
_INT16 = Repair(
    _in_float,
    lambda node: node.output.dtype == np.int16 and node.output.is_quantized,
    _QUANTIZED.summary,
)
_ACTIVATED_POOL = Repair(
    _activated_pool,
    lambda node: node.options.fusedActivationFunction,
    "its activation is an operator of its own",
)


def _to_uint8(node: Node) -> Value:
    """The converter keeps uint8 values as int8 ones that are 128 less. Its cast forgets that."""
    return (node[0].cast(np.int32) - 128).cast(np.uint8)


REPAIRS = [
    *((name, _QUANTIZED) for name in _ONLY_FLOAT.split()),
    *((name, _INT16) for name in _NO_INT16.split()),
    ("AVERAGE_POOL_2D", _ACTIVATED_POOL),
    (
        "CAST",
        Repair(
            _to_uint8,
            lambda node: node[0].dtype != node.output.dtype == np.uint8,
            "given the offset that the converter's uint8 values have",
        ),
    ),
    (
        "CAST",
        Repair(
            _truncate, lambda node: node[0].dtype.kind == "f" and node.output.dtype.kind in "iu"
        ),
    ),
    ("CUMSUM", Repair(_cumulative_sum, always)),
    ("GELU", Repair(_gelu, lambda node: node[0].dtype.kind == "f" and not node.get("approximate"))),
    ("L2_POOL_2D", Repair(_l2_pool, always)),
    ("LOCAL_RESPONSE_NORMALIZATION", Repair(_local_response_normalization, always)),
    ("MAX_POOL_2D", _ACTIVATED_POOL),
    ("QUANTIZE", Repair(_saturate, _can_wrap, "clamped to its range")),
    ("SEGMENT_SUM", _segments("SUM", 0)),
    ("SOFTMAX", Repair(_softmax, lambda node: node.options.beta != 1)),
    ("UNSORTED_SEGMENT_MAX", _segments("REDUCE_MAX", -np.inf)),
    ("UNSORTED_SEGMENT_MIN", _segments("REDUCE_MIN", np.inf)),
    ("UNSORTED_SEGMENT_PROD", _segments("REDUCE_PROD", 1)),
    ("UNSORTED_SEGMENT_SUM", _segments("SUM", 0)),
]
