"""An inference as a list of steps over ranges of memory."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

# Two kernels of our own, in c/inference.c.
FILL, COPY = "(fill)", "(copy)"


@dataclasses.dataclass(eq=False)
class Allocation:
    """One that IREE's runtime would make."""

    contents: bytes | None = None  # Only weights have any.


class Range(NamedTuple):
    allocation: Allocation
    offset: int
    size: int

    def part(self, offset: int, size: int) -> "Range":
        return Range(self.allocation, self.offset + offset, size)

    @property
    def end(self) -> int:
        return self.offset + self.size

    @property
    def is_weights(self) -> bool:
        return self.allocation.contents is not None


class Access(NamedTuple):
    range: Range
    reads: bool
    writes: bool


@dataclasses.dataclass(frozen=True, eq=False)
class Step:
    """A kernel's call for each of its workgroups."""

    kernel: str
    accesses: Sequence[Access]
    constants: Sequence[int] = ()
    workgroups: Sequence[int] = (1, 1, 1)
    layers: Sequence[str] = ()  # The source model's. The main one comes first.

    @property
    def is_dispatch(self) -> bool:
        """Whether its kernel is IREE's."""
        return self.kernel not in (COPY, FILL)


class Inference(NamedTuple):
    inputs: Sequence[Range]
    steps: Sequence[Step]
    outputs: Sequence[Range]
    scratch_size: int = 0  # The most local memory that a workgroup needs.


def fill(target: Range, pattern: bytes, layers: Sequence[str] = ()) -> Step:
    repeated = pattern * (8 // len(pattern))
    words = [int.from_bytes(repeated[at : at + 4], "little") for at in (0, 4)]
    return Step(FILL, [Access(target, False, True)], [target.size, *words], layers=layers)


def copy(source: Range, target: Range, layers: Sequence[str] = ()) -> Step:
    accesses = [Access(source, True, False), Access(target, False, True)]
    return Step(COPY, accesses, [target.size], layers=layers)
