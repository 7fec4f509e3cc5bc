"""Finds the bytes in quantized arithmetic, and takes their zero points out of its sums."""

from typing import NamedTuple

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import (
    Expression,
    Loop,
    Operation,
    Reduction,
    constant,
    values_of,
    volume,
)
from iree_bench.presets.kernels.folding import apply, loops_of, resized

_LARGEST_BYTE = 255


class Bytes(NamedTuple):
    """8-bit integers that are widened, and then have a zero point subtracted."""

    stored: Expression
    is_unsigned: bool
    zero_point: Expression


def _widened_bytes(expression: Expression) -> Bytes | None:
    """Those that have no zero point."""
    match expression:
        case Operation(name="arith.extsi" | "arith.extui" as name, operands=(x,)) if (
            x.type is Element.I8
        ):
            return Bytes(x, name == "arith.extui", constant(0, Element.I32))
        case Operation(name="arith.extsi", operands=(x,)):
            return _widened_bytes(x)
    return None


def as_bytes(expression: Expression) -> Bytes | None:
    match expression:
        case Operation(name="arith.extsi", operands=(x,)) if x.type is not Element.I8:
            return as_bytes(x)
        case Operation(name="arith.subi", operands=(x, zero_point)) if is_a_byte(zero_point):
            found = _widened_bytes(x)
            return found and found._replace(zero_point=resized(zero_point, Element.I32))
    return _widened_bytes(expression)


def is_a_byte(expression: Expression) -> bool:
    if expression.is_constant:
        values = values_of(expression, loops_of([expression]))
        return bool(values.min() >= -_LARGEST_BYTE and values.max() <= _LARGEST_BYTE)
    return _widened_bytes(expression) is not None


def column_sums(weights: Expression, over: tuple[Loop, ...]) -> Expression:
    kept = sorted(weights.loops - {*over})
    values = values_of(weights, [*kept, *over])
    sums = values.sum(tuple(range(len(kept), values.ndim)), dtype=np.int64)
    return constant(sums * volume({*over} - weights.loops), Element.I32, kept)


def without_zero_point(total: Reduction) -> Expression:
    """Takes the activations' zero point out of a sum of products, and sums in 32 bits."""
    match total:
        case Reduction(
            combiner="arith.addi", operands=(Operation(name="arith.muli", operands=(x, weights)),)
        ) if weights.is_constant and is_a_byte(weights):
            found = as_bytes(x)
        case _:
            return total
    fits = total.type is Element.I32 or volume(total.over) * 2 * _LARGEST_BYTE**2 < 2**31
    if not (found and fits) or found.zero_point.loops & {*total.over}:
        return total
    wide = apply(
        "arith.extui" if found.is_unsigned else "arith.extsi", found.stored, to=Element.I32
    )
    weights = resized(weights, Element.I32)
    products = Reduction(
        Element.I32, (apply("arith.muli", wide, weights),), "arith.addi", total.over
    )
    negated = apply("arith.muli", column_sums(weights, total.over), constant(-1, Element.I32))
    corrected = apply("arith.addi", products, apply("arith.muli", found.zero_point, negated))
    return resized(corrected, total.type)


def byte_offset(values: Array) -> int:
    """What to subtract so that the values fit in signed bytes, if they can and don't already."""
    lowest, highest = int(values.min()), int(values.max())
    is_needed = highest - lowest <= _LARGEST_BYTE and (lowest < -128 or highest > 127)
    return lowest + 128 if is_needed else 0
