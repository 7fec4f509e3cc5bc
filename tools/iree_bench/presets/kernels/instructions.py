"""The CPUs' instructions that add up products of narrow integers. To use one more, add its row."""

import dataclasses
import enum
from collections.abc import Mapping, Set
from typing import NamedTuple

from iree_bench.presets.kernels.elements import Element


class Operand(enum.Enum):
    SUMS = enum.auto()
    ACTIVATIONS = enum.auto()
    WEIGHTS = enum.auto()


class Halving(NamedTuple):
    """The intrinsics that widen bytes 0 and 2 of a word to a pair of 16-bit numbers."""

    signed: str
    unsigned: str
    adding: str  # Like `signed`, and adds the result to another pair.


@dataclasses.dataclass(frozen=True)
class Instruction:
    """Multiplies `rows` by `depth` activations with `depth` by some columns of signed weights.

    Each lane of its result is the 32-bit sum for one row and one column.
    """

    architecture: str
    features: str  # Those that it needs, with spaces between them.
    intrinsics: Mapping[int, str]  # LLVM's names, by the number of lanes.
    # Without SUMS, a kernel adds its result to them. A number is passed as it is.
    operands: tuple[Operand | int, ...]
    element: Element = Element.I8
    depth: int = 4
    rows: int = 1
    is_unsigned: bool = False  # Whether the activations are.
    halving: Halving | None = None  # If it takes two calls, each on half of the depth.

    @property
    def takes_one_word(self) -> bool:
        """For each lane and operand. No kernel is laid out for any other tile yet."""
        return self.rows == 1 and self.depth * self.element.bits == 32


_S, _A, _W = Operand
_VNNI = {lanes: f"llvm.x86.avx512.vpdpbusd.{32 * lanes}" for lanes in (4, 8, 16)}
_PMADD = {
    4: "llvm.x86.sse2.pmadd.wd",
    8: "llvm.x86.avx2.pmadd.wd",
    16: "llvm.x86.avx512.pmaddw.d.512",
}
_HALVING = Halving("llvm.arm.sxtb16", "llvm.arm.uxtb16", "llvm.arm.sxtab16")

# The best comes first.
INSTRUCTIONS = [
    Instruction("x86_64", "avx512vnni avx512vl", _VNNI, (_S, _A, _W), is_unsigned=True),
    Instruction(
        "x86_64", "avxvnni avx2", {x: _VNNI[x] for x in (4, 8)}, (_S, _A, _W), is_unsigned=True
    ),
    Instruction("x86_64", "", _PMADD, (_A, _W), Element.I16, depth=2),
    Instruction("aarch64", "i8mm", {4: "llvm.aarch64.neon.smmla"}, (_S, _A, _W), depth=8, rows=2),
    # Only its last operand can be one lane of a register.
    Instruction("aarch64", "dotprod", {4: "llvm.aarch64.neon.sdot"}, (_S, _W, _A)),
    Instruction("arm", "mve", {1: "llvm.arm.mve.vmldava"}, (0, 0, 0, _S, _A, _W), depth=16),
    Instruction("arm", "dsp", {1: "llvm.arm.smlad"}, (_A, _W, _S), halving=_HALVING),
]


def best(architecture: str, features: Set[str], lanes: int) -> Instruction | None:
    """Of those that fill a register that has so many lanes."""
    usable = (x for x in INSTRUCTIONS if x.architecture == architecture and x.takes_one_word)
    return next(
        (x for x in usable if lanes in x.intrinsics and {*x.features.split()} <= features), None
    )
