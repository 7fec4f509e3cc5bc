"""Operators that IREE gets right on small inputs, and wrong on large or negative ones."""

import math
from collections.abc import Callable

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.formats import formulas
from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.repairing import Repair, always

# A power of any integer but -1, 0 and 1 overflows before its exponent has more bits.
_EXPONENT_BITS = 6


def _widened(x: Value) -> Value:
    return x.cast(np.float64 if x.dtype == np.float64 else np.float32)


def _unary(formula: Callable[[formulas.Apply, Value], Value]) -> Repair:
    return Repair(
        lambda node: formula(node[0].combine, _widened(node[0])).cast(node[0].dtype),
        always,
    )


def _hyperbolic(sign: int) -> Repair:
    """IREE halves the exponential after it has overflowed."""
    half = math.log(0.5)
    return _unary(lambda apply, x: apply("exp", half + x) + apply("exp", half - x) * sign)


def _whole_power(x: Value, y: Value) -> Value:
    """By squaring, since float32 can't hold every integer."""
    op, y = x.builder, y.cast(np.int64)
    result, square, rest = op.constant(1, x.dtype), x, op.Abs(y)
    for _ in range(_EXPONENT_BITS):
        half = rest / 2
        result, square, rest = (
            op.Where(rest > half * 2, result * square, result),
            square * square,
            half,
        )
    is_zero = op.Or(op.And(y < 0, op.Abs(x) > 1), op.And(y > 0, op.Equal(x, 0)))
    return op.Where(is_zero, 0, result)


def _power(node: Node) -> Value:
    op, x, y = node.op, node[0], node[1]
    if x.dtype.kind == "i" and y.dtype.kind in "iu":
        return _whole_power(x, y)
    wide = _widened(x)
    result = formulas.power(x.combine, wide, y.cast(wide.dtype)).cast(x.dtype)
    return op.Where(y > op.Floor(y), result, _whole_power(x, y)) if x.dtype.kind == "i" else result


def _contents(x: Value) -> Array | None:
    node = x.raw.producer()
    if node and node.op_type == "CastLike" and node.inputs[0]:  # The second gives only a type.
        x = Value(x.builder, node.inputs[0])
    return x.array if x.is_constant else None


def _is_wrong_negation(node: Node) -> bool:
    """IREE negates in float32."""
    if node[0].dtype.kind != "i":
        return False
    # It also clamps the lowest value, which ought to wrap around.
    values = _contents(node[0])
    return values is None or not np.array_equal(values.astype(np.float32).astype(np.int64), values)


def _is_wrong_power(node: Node) -> bool:
    base, exponent = map(_contents, node.inputs)
    # IREE multiplies if the exponent is one number that is stored.
    is_multiplied = exponent is not None and exponent.size == 1 and node[1].is_stored
    return node[0].dtype.kind == "i" or (
        not is_multiplied and formulas.may_lose_sign(base, exponent)
    )


def _reduced(node: Node, op_type: str, x: Value, *, keeps_axes: bool = False) -> Value:
    """Over the node's own axes, which are an attribute in some opsets and an input in others."""
    settings = node.attributes | ({"keepdims": 1} if keeps_axes else {})
    settings |= {"axes": axes} if (axes := node.optional(1)) else {}
    return node.op.emit(op_type, [x], **settings)[0]


def _log_sum_exp(node: Node) -> Value:
    node.require(node[0].dtype.kind not in "iu", "ONNX doesn't say how it rounds integers")
    op, x = node.op, _widened(node[0])

    def finite_maximum(*, keeps_axes: bool) -> Value:
        largest = _reduced(node, "ReduceMax", x, keeps_axes=keeps_axes)
        return op.Where(op.Abs(largest) < math.inf, largest, 0)

    total = _reduced(node, "ReduceSum", op.Exp(x - finite_maximum(keeps_axes=True)))
    return (op.Log(total) + finite_maximum(keeps_axes=False)).cast(node[0].dtype)


def _has_values(node: Node) -> bool:
    return not (node[0].is_static and 0 in node[0].shape)


def _whole_root(x: Value) -> Value:
    """Rounded down. One of Newton's steps leaves the root in float32 at most 1 too large."""
    op = x.builder
    guess = op.Sqrt(x.cast(np.float32)).cast(x.dtype) + 1
    root = (guess + x / guess) / 2
    return op.Where(root * root > x, root - 1, root)


def _l2_norm(node: Node) -> Value:
    """IREE's squares overflow in their own type, and its root has only float32's precision."""
    if node[0].dtype.kind in "iu":
        node.require(node[0].dtype.itemsize < 8, "there is no wider type for its squares")
        x = node[0].cast(np.int64)
        return _whole_root(_reduced(node, "ReduceSum", x * x)).cast(node[0].dtype)
    x = _widened(node[0])
    return node.op.Sqrt(_reduced(node, "ReduceSum", x * x)).cast(node[0].dtype)


REPAIRS = {
    "Asinh": _unary(formulas.arcsinh),
    "Cosh": _hyperbolic(1),
    "Neg": Repair(lambda node: 0 - node[0], _is_wrong_negation),
    "Pow": Repair(_power, _is_wrong_power),
    "ReduceL2": Repair(_l2_norm, lambda node: node[0].dtype.name not in ("bfloat16", "float32")),
    "ReduceLogSumExp": Repair(_log_sum_exp, _has_values),
    "Sinh": _hyperbolic(-1),
}
