"""Evaluates the integer arithmetic of a module's host code."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from iree.compiler import ir

from iree_bench.base import arrays
from iree_bench.base.signature import ELEMENTS

_ON_UNSIGNED: dict[str, Callable[..., int]] = {
    "arith.addi": operator.add,
    "arith.andi": operator.and_,
    "arith.bitcast": int,
    "arith.ceildivui": lambda a, b: -(-a // b),
    "arith.divui": operator.floordiv,
    "arith.extui": int,
    "arith.index_castui": int,
    "arith.maxui": max,
    "arith.minui": min,
    "arith.muli": operator.mul,
    "arith.ori": operator.or_,
    "arith.remui": operator.mod,
    "arith.shli": operator.lshift,
    "arith.shrui": operator.rshift,
    "arith.subi": operator.sub,
    "arith.trunci": int,
    "arith.xori": operator.xor,
    "util.align": lambda a, b: -(-a // b) * b,
}


def _quotient(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_ON_SIGNED: dict[str, Callable[..., int]] = {
    "arith.ceildivsi": lambda a, b: -(-a // b),
    "arith.divsi": _quotient,
    "arith.extsi": int,
    "arith.floordivsi": operator.floordiv,
    "arith.index_cast": int,
    "arith.maxsi": max,
    "arith.minsi": min,
    "arith.remsi": lambda a, b: a - b * _quotient(a, b),
    "arith.shrsi": operator.rshift,
}
# By the number of arith.cmpi's predicate. The unsigned forms of the last four follow them.
_COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]

OPERATIONS = {"arith.cmpi", "arith.constant", *_ON_SIGNED, *_ON_UNSIGNED}


def bits_of(type_: Any) -> int:
    return int(getattr(type_, "width", 64))


def _signed(number: int, type_: Any) -> int:
    bits = bits_of(type_)
    return number - (number >> bits - 1 << bits)


def constant(attribute: Any) -> int:
    """A number's bits."""
    if isinstance(attribute, ir.FloatAttr):
        dtype = arrays.dtype_named(ELEMENTS[str(attribute.type)])
        return int.from_bytes(np.array(attribute.value, dtype).tobytes(), "little")
    return int(attribute.value) & (1 << bits_of(attribute.type)) - 1


def evaluate(operation: Any, operands: Sequence[int]) -> int:
    """One of OPERATIONS. Every number is held without a sign."""
    if operation.name == "arith.constant":
        return constant(operation.attributes["value"])
    signed = [_signed(x, y.type) for x, y in zip(operands, operation.operands, strict=True)]
    if operation.name == "arith.cmpi":
        if (predicate := operation.attributes["predicate"].value) < len(_COMPARISONS):
            return int(_COMPARISONS[predicate](*signed))
        return int(_COMPARISONS[predicate - 4](*operands))
    if operation.name in _ON_SIGNED:
        result = _ON_SIGNED[operation.name](*signed)
    else:
        result = _ON_UNSIGNED[operation.name](*operands)
    return result & (1 << bits_of(operation.result.type)) - 1
