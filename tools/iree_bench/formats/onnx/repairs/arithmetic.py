"""Conversions between types, and other arithmetic."""

from collections.abc import Callable

import numpy as np
from onnx import helper

from iree_bench.base import arrays
from iree_bench.formats.onnx.repairs import functions
from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.repairing import Repair, always

_WIDER = {"float16": "float32", "int8": "int32", "uint8": "int32", "uint32": "int64"}
# IREE keeps their squares in float16, which ends at 65,504.
_OVERFLOW_IN_FLOAT16 = "Acosh", "GlobalLpPool", "LpNormalization", "LRN"


def is_float8(dtype: np.dtype[np.generic]) -> bool:
    return dtype.name.startswith("float8")


def _wider_signed(dtype: np.dtype[np.generic]) -> str | None:
    """A signed type for all of an unsigned one's values. IREE can't cast uint16 at all."""
    return {"uint8": "int32", "uint32": "int64"}.get(dtype.name)


def _overflows_as_signed(source: np.dtype[np.generic], target: np.dtype[np.generic]) -> bool:
    """IREE converts a float to an unsigned integer as it would to a signed one of that size."""
    return source.kind not in "biu" and _wider_signed(target) is not None


def converted(x: Value, dtype: np.dtype[np.generic], *, saturates: bool = True) -> Value:
    """IREE's CastLike knows more types than its Cast. Neither saturates an 8-bit float."""
    op = x.builder
    if is_float8(x.dtype) or is_float8(dtype):
        x = x.cast(np.float32)
    if _overflows_as_signed(x.dtype, dtype):
        x = x.cast(_wider_signed(dtype))
    if is_float8(dtype) and saturates:
        lowest, highest = arrays.limits(dtype)
        x = op.Where(x < lowest, lowest, op.Where(x > highest, highest, x))
    saturate = 0 if is_float8(dtype) else None  # That is done.
    return x if x.dtype == dtype else op.CastLike(x, op.constant([0], dtype), saturate=saturate)


def _target(node: Node) -> np.dtype[np.generic]:
    return helper.tensor_dtype_to_np_dtype(node.get("to")) if node.get("to") else node[1].dtype


def _cast(node: Node) -> Value:
    return converted(node[0], _target(node), saturates=node.get("saturate", 1))


def _is_miscast(node: Node) -> bool:
    source, target = node[0].dtype, _target(node)
    has_float8 = is_float8(target) or (is_float8(source) and target != np.float32)
    return has_float8 or _overflows_as_signed(source, target)


def _is_unsigned(node: Node) -> bool:
    return node[0].dtype.kind == "u"


def _in_wider_type(node: Node) -> list[Value]:
    dtype = node[0].dtype
    node.require(dtype.name in _WIDER, f"there is no wider type for {dtype.name}")
    operands = [x.cast(_WIDER[dtype.name]) if x and x.dtype == dtype else x for x in node.given]
    count = len(node.like.outputs)
    first, *others = node.op.emit(node.op_type, operands, count, **node.attributes)
    return [first.cast(dtype), *others]


def _is_float16(node: Node) -> bool:
    return bool(node[0].dtype == np.float16)


def _unsigned_quotient(node: Node) -> Value:
    """Half of the dividend is the same number when it is read as signed."""
    op, x, y = node.op, node[0], node[1]
    half = op.BitShift(x, 1, direction="RIGHT")
    even = op.Where(y > np.iinfo(x.dtype).max // 2, 0, half / y * 2)
    return op.Where(x - even * y < y, even, even + 1)


def _unsigned_clip(node: Node) -> Value:
    x = node.op.Max(node[0], node[1]) if node.optional(1) else node[0]
    return node.op.Min(x, node[2]) if node.optional(2) else x


def _unsigned(in_own_type: Callable[[Node], Value]) -> Repair:
    """For an operator that IREE computes as if its unsigned operands were signed."""
    return Repair(
        lambda node: in_own_type(node) if _cant_be_widened(node) else _in_wider_type(node),
        _is_unsigned,
        "computed without the sign that IREE assumes",
    )


def _cant_be_widened(node: Node) -> bool:
    return node[0].dtype in (np.uint16, np.uint64)


def _standardized(node: Node) -> Value:
    op, x, axes = node.op, node[0], node.get("axes", [0, 2, 3])
    wide = x.cast(np.result_type(x.dtype, np.float32))
    centred = wide - op.ReduceMean(wide, axes=axes)
    return (centred / (op.Sqrt(op.ReduceMean(centred * centred, axes=axes)) + 1e-9)).cast(x.dtype)


def _remainder(node: Node) -> Value:
    return node[0] - node[0] / node[1] * node[1]


_FLOAT16 = Repair(_in_wider_type, _is_float16, "computed in float32")


def _determinant(node: Node) -> Value:
    """By minors. IREE eliminates without pivoting, so a zero in a corner gives it NaN."""
    x, size = node[0], node[0].shape[-1]
    node.require(size <= 4, "its matrices are larger than 4x4")

    def minor(columns: list[int]) -> Value:
        row = x.at(size - len(columns), x.rank - 2)
        terms = [row.at(column, x.rank - 2) for column in columns]
        if len(columns) > 1:
            rests = [columns[:i] + columns[i + 1 :] for i in range(len(columns))]
            terms = [terms[i] * minor(rest) * (-1) ** i for i, rest in enumerate(rests)]
        return sum(terms[1:], terms[0])

    return minor(list(range(size)))


REPAIRS = {
    **dict.fromkeys(_OVERFLOW_IN_FLOAT16, _FLOAT16),
    "Abs": _unsigned(lambda node: node[0]),
    "Cast": Repair(_cast, _is_miscast),
    "CastLike": Repair(_cast, _is_miscast),
    "Clip": _unsigned(_unsigned_clip),
    "Det": Repair(_determinant, always),
    "Div": _unsigned(_unsigned_quotient),
    "MeanVarianceNormalization": Repair(_standardized, _is_float16),
    "Mod": Repair(
        lambda node: _remainder(node) if _cant_be_widened(node) else _in_wider_type(node),
        lambda node: _is_unsigned(node) or _is_float16(node),
    ),
    "SoftmaxCrossEntropyLoss": Repair(
        functions.expand, lambda node: node.optional(2), "replaced by its function body"
    ),
    "TopK": Repair(_in_wider_type, _is_unsigned, "computed in a wider, signed type"),
    "ai.onnx.ml.Binarizer": Repair(
        lambda node: (node[0] > node.get("threshold", 0)).cast(node[0].dtype)
    ),
}
