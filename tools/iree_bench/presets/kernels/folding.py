"""Builds expressions, and computes at once whatever is constant."""

from collections.abc import Sequence

import numpy as np

from iree_bench.mlir import arith
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import (
    Affine,
    Buffer,
    Expression,
    Load,
    Loop,
    Operation,
    constant,
    is_number,
    transformed,
    values_of,
    volume,
)

# A folded constant may have this many elements, or as many as its largest operand.
_SMALL = 4096


# The right operand that leaves the left one as it is.
_NEUTRAL = {"arith.muli": 1, "arith.mulf": 1, "arith.divf": 1, "arith.andi": -1} | dict.fromkeys(
    ["arith.addi", "arith.subi", "arith.shli", "arith.shrsi", "arith.shrui", "arith.xori"], 0
)
_COMMUTATIVE = {"arith.addi", "arith.muli", "arith.mulf", "arith.andi"}


def loops_of(expressions: Sequence[Expression]) -> list[Loop]:
    return sorted(frozenset().union(*(each.loops for each in expressions)))


def _folded(node: Operation) -> Expression | None:
    function, loops = arith.on_elements(node.name, node.predicate), loops_of(node.operands)
    if not (function and all(each.is_constant for each in node.operands)):
        return None
    if volume(loops) > max(_SMALL, *(volume(each.loops) for each in node.operands)):
        return None
    with np.errstate(all="ignore"):
        result = function(*(values_of(each, loops) for each in node.operands))
        if node.type is Element.I1 and node.name == "arith.trunci":
            result = result & 1
        return constant(result, node.type, loops)


def _simplified(node: Operation) -> Expression:
    name, operands = node.name, node.operands
    if name in _COMMUTATIVE and operands[0].is_constant:
        operands = operands[::-1]
    if name in _NEUTRAL and is_number(operands[1], _NEUTRAL[name]):
        return operands[0]
    match name, operands:
        case "arith.select", (condition, yes, no) if condition.is_constant and not condition.loops:
            return yes if values_of(condition) else no
        case "arith.muli" | "arith.andi", (_, zero) if is_number(zero, 0):
            return zero
        case "arith.addi", (Operation(name="arith.addi", operands=(x, first)), second) if (
            first.is_constant and second.is_constant
        ):
            if (both := apply("arith.addi", first, second)).is_constant:
                return apply("arith.addi", x, both)
        case "arith.trunci", (Operation(name="arith.extsi" | "arith.extui" as how, operands=(x,)),):
            if x.type.bits <= node.type.bits:
                return x if x.type is node.type else apply(how, x, to=node.type)
        case "math.fpowi" | "math.powf", (x, exponent) if is_number(exponent, 2):
            return apply("arith.mulf", x, x)
    return Operation(node.type, operands, name, node.predicate)


def apply(
    name: str, *operands: Expression, to: Element | None = None, predicate: int | None = None
) -> Expression:
    """`to` is the result's type, which defaults to that of the last operand."""
    node = Operation(to or operands[-1].type, operands, name, predicate)
    return _folded(node) or _simplified(node)


def resized(integer: Expression, to: Element) -> Expression:
    """A signed integer in another width."""
    if integer.type == to:
        return integer
    grows = to.bits > integer.type.bits
    return apply("arith.extsi" if grows else "arith.trunci", integer, to=to)


def replaced(root: Expression, old: Expression, new: Expression) -> Expression:
    affected = {new}

    def change(node: Expression) -> Expression:
        if node is old:
            return new
        if affected.isdisjoint(node.operands):
            return node
        affected.add(changed := _simplified(node) if isinstance(node, Operation) else node)
        return changed

    return transformed(root, change)


def as_affine(index: Expression) -> Affine | None:
    """The constant as a function of its loops, if it is an affine one."""
    if not index.is_constant:
        return None
    loops = loops_of([index])
    values = values_of(index, loops).astype(np.int64)
    strides = {}
    for axis, loop in enumerate(loops):
        steps = np.diff(values, axis=axis)
        if (steps != steps.flat[0]).any():
            return None
        strides[loop] = int(steps.flat[0])
    return Affine.of(strides, int(values.flat[0]))


def gather(buffer: Buffer, index: Affine, offset: Expression) -> Expression:
    """Reads a buffer at an index to which a computed offset is added."""
    node = Load(buffer.type, (offset,), buffer, index)
    if buffer.data is None or not offset.is_constant or volume(node.loops) > buffer.size + _SMALL:
        return node
    loops = loops_of([node])
    grid = np.indices([loop.extent for loop in loops], sparse=True)
    steps = sum(axis * index.stride(loop) for axis, loop in zip(grid, loops, strict=True))
    places = values_of(offset, loops) + index.offset + steps
    return constant(buffer.data.take(places, mode="clip"), buffer.type, loops)
