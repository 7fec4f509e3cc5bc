"""Conversions between types, and other arithmetic."""

import numpy as np
from onnx import helper

from iree_bench.base import arrays
from iree_bench.importers.onnx_repairs import functions
from iree_bench.importers.onnx_repairs.builder import Value
from iree_bench.importers.onnx_repairs.repair import Node, Repair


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


def _in_signed_type(node: Node) -> Value:
    """For the operators that IREE computes as if their unsigned operands were signed."""
    node.require(wide := _wider_signed(node[0].dtype))
    given = map(node.optional, range(len(node.proto.input)))
    operands = [x.cast(wide) if x else None for x in given]
    return node.op.emit(node.proto.op_type, operands, **node.attributes)[0].cast(node[0].dtype)


_UNSIGNED = Repair(
    _in_signed_type, lambda node: _wider_signed(node[0].dtype), "computed in a wider, signed type"
)


def _determinant(node: Node) -> Value:
    """By minors. IREE eliminates without pivoting, so a zero in a corner gives it NaN."""
    x, size = node[0], node[0].shape[-1]
    node.require(size <= 4)

    def minor(columns: list[int]) -> Value:
        row = x.at(size - len(columns), x.rank - 2)
        terms = [row.at(column, x.rank - 2) for column in columns]
        if len(columns) > 1:
            rests = [columns[:i] + columns[i + 1 :] for i in range(len(columns))]
            terms = [terms[i] * minor(rest) * (-1) ** i for i, rest in enumerate(rests)]
        return sum(terms[1:], terms[0])

    return minor(list(range(size)))


REPAIRS = {
    **dict.fromkeys(("Abs", "Clip", "Div", "Mod"), _UNSIGNED),
    "Cast": Repair(_cast, _is_miscast),
    "CastLike": Repair(_cast, _is_miscast),
    "Det": Repair(_determinant, lambda node: True),
    "SoftmaxCrossEntropyLoss": Repair(
        functions.expand, lambda node: node.optional(2), "replaced by its function body"
    ),
    "ai.onnx.ml.Binarizer": Repair(
        lambda node: (node[0] > node.get("threshold", 0)).cast(node[0].dtype)
    ),
}
