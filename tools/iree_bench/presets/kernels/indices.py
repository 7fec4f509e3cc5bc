"""Arithmetic on MLIR's `index`, which has 64 bits.

An index is held in 32 bits wherever that is sure to give the same number, since vectors of those
are faster, and some CPUs have no others.
"""

from collections.abc import Sequence

import numpy as np

from iree_bench.presets.kernels import folding
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import Expression, Operation, values_of


def _in_arith(names: str) -> set[str]:
    return {f"arith.{name}" for name in names.split()}


_BITWISE = _in_arith("andi ori xori")
# If their operands fit in 32 bits, so do their results.
_NEVER_WIDER = _BITWISE | _in_arith("cmpi maxsi maxui minsi minui select")
_SIGNED_DIVISIONS = _in_arith("ceildivsi divsi floordivsi remsi")
_UNSIGNED_DIVISIONS = _in_arith("ceildivui divui remui")
# The low bits of their results depend only on the low bits of their operands.
_WRAPPING = _BITWISE | _in_arith("addi muli select subi")


def _is_constant_from(expression: Expression, least: int) -> bool:
    """Whether it is a constant that lies between `least` and the largest int32."""
    if not expression.is_constant:
        return False
    values = values_of(expression, folding.loops_of([expression]))
    return least <= int(values.min()) and int(values.max()) <= np.iinfo(np.int32).max


def from_integer(integer: Expression) -> Expression:
    fits = integer.type.bits <= 32 or _is_constant_from(integer, np.iinfo(np.int32).min)
    return folding.resized(integer, Element.I32) if fits else integer


def to_integer(index: Expression, to: Element) -> Expression:
    return folding.resized(index if to is Element.I64 else _low_half(index), to)


def _low_half(index: Expression) -> Expression:
    halves: dict[Expression, Expression] = {}
    for node in index.nodes:
        if node.type is not Element.I64:
            halves[node] = node
        elif isinstance(node, Operation) and node.name in _WRAPPING:
            halves[node] = folding.apply(node.name, *(halves[each] for each in node.operands))
        else:
            halves[node] = folding.resized(node, Element.I32)
    return halves[index]


def _stays_narrow(name: str, operands: Sequence[Expression]) -> bool:
    if any(each.type is Element.I64 for each in operands):
        return False
    if name in _SIGNED_DIVISIONS:
        return _is_constant_from(operands[1], 1)
    if name in _UNSIGNED_DIVISIONS:
        return all(_is_constant_from(each, 0) for each in operands)
    return name in _NEVER_WIDER


def apply(name: str, operands: Sequence[Expression], predicate: int | None) -> Expression:
    """Compares indices, or computes one. The only other operand is a selection's condition."""
    if not _stays_narrow(name, operands):
        operands = [
            each if each.type is Element.I1 else folding.resized(each, Element.I64)
            for each in operands
        ]
    if predicate is not None:
        return folding.apply(name, *operands, to=Element.I1, predicate=predicate)
    return from_integer(folding.apply(name, *operands))
