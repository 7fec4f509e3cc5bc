"""Turns a sum of products of bytes into calls of an `Instruction`, and writes those calls."""

from collections.abc import Sequence

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.presets.kernels import quantized
from iree_bench.presets.kernels.code import Code, Register
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import (
    Affine,
    Expression,
    Load,
    Loop,
    Operation,
    Reduction,
    constant,
    values_of,
)
from iree_bench.presets.kernels.folding import apply
from iree_bench.presets.kernels.instructions import Instruction, Operand

# The names of such a term, by what is done to its activations. Its operands are those, the weights
# and perhaps an offset for the weights.
_PLAIN, _FLIPPED, _UNSIGNED = "dot", "flipped_dot", "unsigned_dot"
_TOP_BITS = -0x7F7F7F80  # Of each byte of a word.


def rewritten(total: Reduction, along: Loop, dot: Instruction) -> Expression | None:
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
    groups = Loop.new(-(-inner.extent // dot.depth))
    index = x.index.at({inner: Affine.of({groups: dot.depth})})
    if (
        x.index.stride(inner) != 1
        or along in x.loops
        or not ({along, inner} <= weights.loops and quantized.is_a_byte(weights))
        # A last group that isn't full has weights of zero, but still reads the activations.
        or index.highest + dot.depth > x.buffer.size
    ):
        return None
    others = sorted(weights.loops - {inner})
    rest = values_of(weights, [*others, inner]).astype(np.int16)
    rest = np.pad(rest, [(0, 0)] * len(others) + [(0, -inner.extent % dot.depth)])

    # Without their zero point, uint8 weights need 9 bits. So they are a sum of several parts,
    # unless the instruction that splits a word can add the zero point back.
    limits = np.iinfo(dot.element.dtype)
    offset = quantized.byte_offset(rest) if dot.halving else 0
    rest = rest - offset
    parts: list[Array] = []
    while not parts or rest.any():
        parts.append(rest.clip(limits.min, limits.max))
        rest = rest - parts[-1]
    words = np.ascontiguousarray(parts, dot.element.dtype).view(np.int32)
    part = Loop.new(len(parts))
    is_unsigned = widen == "arith.extui"
    flips = dot.element is Element.I8 and not dot.halving and is_unsigned != dot.is_unsigned
    name = _FLIPPED if flips else _UNSIGNED if is_unsigned else _PLAIN
    operands = (
        Load(Element(f"i{8 * dot.depth}"), (), x.buffer, index),
        constant(words, Element.I32, [part, *others, groups]),
        *([constant((offset & 0xFFFF) * 0x10001, Element.I32)] if offset else []),
    )
    term = Operation(Element.I32, operands, name, None)
    summed = Reduction(Element.I32, (term,), "arith.addi", (part, *outer, groups))
    # To flip a byte's top bit is to add 128 to a signed one, or take 128 from an unsigned one.
    shift = constant(flips * (128 if is_unsigned else -128), Element.I32)
    correction = apply("arith.muli", quantized.column_sums(weights, total.over), shift)
    return apply("arith.addi", summed, correction)


def is_one(total: Reduction) -> bool:
    return isinstance(total.term, Operation) and total.term.name in (_PLAIN, _FLIPPED, _UNSIGNED)


def _call(code: Code, dot: Instruction, sums: Register, x: Register, weights: Register) -> Register:
    given = {Operand.SUMS: sums, Operand.ACTIVATIONS: x, Operand.WEIGHTS: weights}
    operands = [
        given[x] if isinstance(x, Operand) else code.number(x, Element.I32) for x in dot.operands
    ]
    result = code.intrinsic(dot.intrinsics[sums.lanes], *operands, lanes=sums.lanes)
    return result if Operand.SUMS in dot.operands else code.apply("arith.addi", sums, result)


def _halves(code: Code, word: Register, intrinsic: str, *addends: Register) -> list[Register]:
    """Its even bytes, and its odd ones, each as a pair of 16-bit numbers."""
    shifted = code.apply("arith.shrui", word, 8), code.apply("arith.shli", word, 24)
    words = word, code.apply("arith.ori", *shifted)
    return [code.intrinsic(intrinsic, *addends, each) for each in words]


def write(
    code: Code, dot: Instruction, term: Operation, operands: Sequence[Register], sums: Register
) -> Register:
    """Adds the term to the sums."""
    x, weights, *offsets = operands
    if widen := dot.halving:
        halves = _halves(code, x, widen.unsigned if term.name == _UNSIGNED else widen.signed)
        widened = _halves(code, weights, widen.adding if offsets else widen.signed, *offsets)
        for pair in zip(halves, widened, strict=True):
            sums = _call(code, dot, sums, *pair)
        return sums
    if term.name == _FLIPPED:
        x = code.apply("arith.xori", x, _TOP_BITS)
    x = code.bitcast(x, Element.I8)
    if dot.element is not Element.I8:
        x = code.apply(
            "arith.extui" if term.name == _UNSIGNED else "arith.extsi", x, to=dot.element
        )
    return _call(code, dot, sums, x, code.bitcast(code.broadcast(weights, sums.lanes), dot.element))
