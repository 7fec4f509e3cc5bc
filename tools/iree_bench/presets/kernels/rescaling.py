"""Rescales quantized sums in 32 bits. It gives the same integers as TOSA's own arithmetic."""

from typing import NamedTuple

import numpy as np

from iree_bench.mlir.arith import SIGNED_AT_LEAST
from iree_bench.presets.kernels.cpus import Cpu
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import (
    Expression,
    Operation,
    constant,
    is_number,
    values_of,
)
from iree_bench.presets.kernels.folding import apply, loops_of, resized
from iree_bench.presets.kernels.quantized import as_bytes

HIGH_PRODUCT = "high_product"  # An operation of our own, which `emitting` knows.
_HALF = 1 << 30  # In the fixed-point numbers that TOSA scales by.
_RESCALE_DEPTH = 5  # No rescale has more operations between its product and its shift.
_ROOM_ABOVE_BYTES = 22  # In bits, once a zero point is subtracted.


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
    if cpu.rounds_high_products and is_number(nudge, _HALF) and np.all(multiplier >= _HALF):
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
