"""Faster forms of quantized arithmetic. Each gives the same integers as what it replaces."""

from typing import NamedTuple

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.presets.kernels.cpus import Cpu, DotProduct
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import (
    Affine,
    Expression,
    Load,
    Loop,
    Operation,
    Reduction,
    constant,
    is_number,
    values_of,
    volume,
)
from iree_bench.presets.kernels.folding import SIGNED_AT_LEAST, apply, loops_of, resized

# Operations of our own, which `emitting` knows.
DOT_PRODUCT, FLIPPED_DOT_PRODUCT, UNSIGNED_DOT_PRODUCT = "dot", "flipped_dot", "unsigned_dot"
DOT_PRODUCTS = (DOT_PRODUCT, FLIPPED_DOT_PRODUCT, UNSIGNED_DOT_PRODUCT)
HIGH_PRODUCT = "high_product"

_HALF = 1 << 30  # In the fixed-point numbers that TOSA scales by.
_LARGEST_BYTE = 255
_RESCALE_DEPTH = 5  # No rescale has more operations between its product and its shift.
_ROOM_ABOVE_BYTES = 22  # In bits, once a zero point is subtracted.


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
        case Operation(name="arith.subi", operands=(x, zero_point)) if _is_a_byte(zero_point):
            found = _widened_bytes(x)
            return found and found._replace(zero_point=resized(zero_point, Element.I32))
    return _widened_bytes(expression)


def _is_a_byte(expression: Expression) -> bool:
    if expression.is_constant:
        values = values_of(expression, loops_of([expression]))
        return bool(values.min() >= -_LARGEST_BYTE and values.max() <= _LARGEST_BYTE)
    return _widened_bytes(expression) is not None


def _column_sums(weights: Expression, over: tuple[Loop, ...]) -> Expression:
    kept = sorted(weights.loops - {*over})
    values = values_of(weights, [*kept, *over])
    sums = values.sum(tuple(range(len(kept), values.ndim)), dtype=np.int64)
    return constant(sums * volume({*over} - weights.loops), Element.I32, kept)


def without_zero_point(total: Reduction) -> Expression:
    """Takes the activations' zero point out of a sum of products, and sums in 32 bits."""
    match total:
        case Reduction(
            combiner="arith.addi", operands=(Operation(name="arith.muli", operands=(x, weights)),)
        ) if weights.is_constant and _is_a_byte(weights):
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
    negated = apply("arith.muli", _column_sums(weights, total.over), constant(-1, Element.I32))
    corrected = apply("arith.addi", products, apply("arith.muli", found.zero_point, negated))
    return resized(corrected, total.type)


def byte_offset(values: Array) -> int:
    """What to subtract so that the values fit in signed bytes, if they can and don't already."""
    lowest, highest = int(values.min()), int(values.max())
    is_needed = highest - lowest <= _LARGEST_BYTE and (lowest < -128 or highest > 127)
    return lowest + 128 if is_needed else 0


def as_dot_products(total: Reduction, along: Loop, dot: DotProduct) -> Expression | None:
    """Sums the innermost loop a group at a time, with the weights of a group in one word."""
    match total.type, total.combiner, total.term:
        case Element.I32, "arith.addi", Operation(
            name="arith.muli",
            operands=(
                Operation(name=widen, operands=(Load(type=Element.I8, operands=()) as x,)),
                weights,
            ),
        ) if widen in ("arith.extsi", "arith.extui") and weights.is_constant:
            *outer, inner = total.over
        case _:
            return None
    groups = Loop.new(-(-inner.extent // dot.group))
    index = x.index.at({inner: Affine.of({groups: dot.group})})
    if (
        x.index.stride(inner) != 1
        or along in x.loops
        or not ({along, inner} <= weights.loops and _is_a_byte(weights))
        # A last group that isn't full has weights of zero, but still reads the activations.
        or index.highest + dot.group > x.buffer.size
    ):
        return None
    others = sorted(weights.loops - {inner})
    rest = values_of(weights, [*others, inner]).astype(np.int16)
    rest = np.pad(rest, [(0, 0)] * len(others) + [(0, -inner.extent % dot.group)])

    # Without their zero point, uint8 weights need 9 bits. So they are a sum of several parts,
    # unless the instruction that splits a word can add the zero point back.
    limits = np.iinfo(dot.element.dtype)
    offset = byte_offset(rest) if dot.splits_words else 0
    rest = rest - offset
    parts: list[Array] = []
    while not parts or rest.any():
        parts.append(rest.clip(limits.min, limits.max))
        rest = rest - parts[-1]
    words = np.ascontiguousarray(parts, dot.element.dtype).view(np.int32)
    part = Loop.new(len(parts))
    is_unsigned = widen == "arith.extui"
    flips = dot.element is Element.I8 and not dot.splits_words and is_unsigned != dot.is_unsigned
    name = FLIPPED_DOT_PRODUCT if flips else UNSIGNED_DOT_PRODUCT if is_unsigned else DOT_PRODUCT
    operands = (
        Load(Element(f"i{8 * dot.group}"), (), x.buffer, index),
        constant(words, Element.I32, [part, *others, groups]),
        *([constant((offset & 0xFFFF) * 0x10001, Element.I32)] if offset else []),
    )
    term = Operation(Element.I32, operands, name, None)
    summed = Reduction(Element.I32, (term,), "arith.addi", (part, *outer, groups))
    # To flip a byte's top bit is to add 128 to a signed one, or take 128 from an unsigned one.
    shift = constant(flips * (128 if is_unsigned else -128), Element.I32)
    correction = apply("arith.muli", _column_sums(weights, total.over), shift)
    return apply("arith.addi", summed, correction)


def is_dot_product(total: Reduction) -> bool:
    return isinstance(total.term, Operation) and total.term.name in DOT_PRODUCTS


class _Product(NamedTuple):
    """A value times a constant, plus a constant that depends on the value's sign."""

    value: Expression
    multiplier: Expression
    if_positive: Expression
    if_negative: Expression


def _as_product(expression: Expression, depth: int = _RESCALE_DEPTH) -> _Product | None:
    if not depth:
        return None
    match expression:
        case Operation(
            name="arith.muli", operands=(Operation(name="arith.extsi", operands=(x,)), multiplier)
        ) if multiplier.is_constant:
            return _Product(x, multiplier, constant(0, Element.I64), constant(0, Element.I64))
        case Operation(name="arith.select", operands=(condition, yes, no)):
            first, second = _as_product(yes, depth - 1), _as_product(no, depth - 1)
            if first and second and first[:2] == second[:2]:
                pairs = zip(first[2:], second[2:], strict=True)
                return _Product(*first[:2], *(apply("arith.select", condition, *p) for p in pairs))
        case Operation(name="arith.addi", operands=(first_term, second_term)):
            for rest, addend in (first_term, second_term), (second_term, first_term):
                if found := _as_product(rest, depth - 1):
                    pairs = zip(found[2:], _by_sign(addend, found.value), strict=True)
                    return _Product(*found[:2], *(apply("arith.addi", *pair) for pair in pairs))
    return None


def _by_sign(addend: Expression, value: Expression) -> tuple[Expression, Expression]:
    match addend:
        case Operation(
            name="arith.select",
            operands=(Operation(name="arith.cmpi", operands=(x, zero)) as test, yes, no),
        ) if x is value and is_number(zero, 0) and test.predicate == SIGNED_AT_LEAST:
            return yes, no
    return addend, addend


def _rounded_high_product(value: Expression, multiplier: Expression, cpu: Cpu) -> Expression:
    """(value * multiplier + 2^31) >> 32, which is one instruction on a Cortex-M4."""
    if Element.I64 in cpu.scalar_only:
        carry = apply(
            "arith.shrui", apply("arith.muli", value, multiplier), constant(31, Element.I32)
        )
        return apply(
            "arith.addi", Operation(Element.I32, (value, multiplier), HIGH_PRODUCT, None), carry
        )
    product = apply("arith.muli", resized(value, Element.I64), resized(multiplier, Element.I64))
    nudged = apply("arith.addi", product, constant(2 * _HALF, Element.I64))
    return resized(apply("arith.shrui", nudged, constant(32, Element.I64)), Element.I32)


def _doubled_high_product(
    value: Expression, multiplier: Expression, nudge: Expression, cpu: Cpu
) -> Expression:
    """(value * multiplier + nudge) >> 31, where the nudge is a half or nothing."""
    if Element.I64 not in cpu.scalar_only:
        product = apply("arith.muli", resized(value, Element.I64), resized(multiplier, Element.I64))
        nudged = apply("arith.addi", product, resized(nudge, Element.I64))
        return resized(apply("arith.shrui", nudged, constant(31, Element.I64)), Element.I32)
    high = Operation(Element.I32, (value, multiplier), HIGH_PRODUCT, None)
    low = apply("arith.muli", value, multiplier)
    quarters = [apply("arith.shrui", each, constant(30, Element.I32)) for each in (low, nudge)]
    carried = apply("arith.shrui", apply("arith.addi", *quarters), constant(1, Element.I32))
    return apply("arith.addi", apply("arith.addi", high, high), carried)


def rescaled_in_32_bits(expression: Expression, cpu: Cpu) -> Expression:
    """TOSA's rescale comes as 64-bit arithmetic, of which only one product needs that width."""
    match expression:
        case Operation(
            name="arith.trunci",
            type=Element.I32,
            operands=(Operation(name="arith.shrsi", type=Element.I64, operands=(total, amount)),),
        ) if found := _as_product(total):
            constants = [*found[1:], amount]
        case _:
            return expression
    if not all(each.is_constant for each in constants):
        return expression
    loops = loops_of(constants)
    multiplier, if_positive, if_negative, shift = (values_of(each, loops) for each in constants)
    half = np.left_shift(1, shift) >> 1
    rounds_twice = (shift > 31) & (if_positive == half + _HALF) & (if_negative == half - _HALF)
    rounds_once = (if_positive == half) & (if_negative == half)
    in_range = (shift >= 2) & (shift <= 62) & (multiplier >= 0) & (multiplier < 2 * _HALF)
    if not np.all((rounds_once | rounds_twice) & in_range):
        return expression

    def table(values: object) -> Expression:
        return constant(values, Element.I32, loops)

    value, right = resized(found.value, Element.I32), np.maximum(shift - 31, 0)
    if np.all((multiplier == _HALF) & (shift <= 30)):
        return apply("arith.shli", value, table(30 - shift))
    left = np.maximum(31 - shift, 0)
    if left.max() > (_ROOM_ABOVE_BYTES if as_bytes(value) else 0):
        return expression
    raised = apply("arith.shli", value, table(left))
    nudge = table(_HALF * (rounds_twice | (shift <= 31)))
    if cpu.is_small and is_number(nudge, _HALF) and np.all(multiplier >= _HALF):
        # Twice the multiplier is 2^32 more than a number that fits in 32 bits.
        high = _rounded_high_product(raised, table(2 * multiplier - 4 * _HALF), cpu)
        high = apply("arith.addi", high, raised)
    else:
        high = _doubled_high_product(raised, table(multiplier), nudge, cpu)
    sign = apply("arith.shrsi", value, constant(31, Element.I32))
    high = apply("arith.addi", high, apply("arith.andi", sign, table(-1 * rounds_twice)))
    if np.any(multiplier + (np.left_shift(1, right) >> 1) >= 2 * _HALF):
        # Adding the half could overflow, so most of the shift comes first.
        high = apply("arith.shrsi", high, table(np.maximum(right - 1, 0)))
        right = np.minimum(right, 1)
    rounded = apply("arith.addi", high, table(np.left_shift(1, right) >> 1))
    return apply("arith.shrsi", rounded, table(right))
