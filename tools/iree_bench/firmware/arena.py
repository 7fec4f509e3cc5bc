"""Places every buffer of an inference in one arena, where buffers that never meet share memory.

IREE packs only its temporary buffers, and keeps apart those of kernels that could run at once.
Here the inputs and the outputs share the arena too, and kernels run one at a time.
"""

import bisect
import collections
import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from iree_bench.contracts.library import ALIGNMENT
from iree_bench.firmware.steps import FILL, Access, Allocation, Inference, Range, Step


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


@dataclasses.dataclass(eq=False)
class _Buffer:
    """Ranges of one allocation that pass data to each other, and so must move together."""

    uses: list[tuple[Step, int]]  # A step, and the number of its access.
    start: int
    end: int
    offset: int = 0  # Of `start`, in the arena.

    @property
    def size(self) -> int:
        return aligned(self.end - self.start)


class Plan(NamedTuple):
    """An inference in which each range that isn't weights is a part of `arena`."""

    inference: Inference
    arena: Allocation
    size: int


def _find_buffers(steps: Sequence[Step]) -> dict[tuple[Step, int], _Buffer]:
    """Joins each access that reads with those that last wrote its bytes."""
    uses = [(step, at) for step in steps for at, x in enumerate(step.accesses)]
    uses = [(step, at) for step, at in uses if not step.accesses[at].range.is_weights]
    edge_sets: dict[Allocation, set[int]] = collections.defaultdict(set)
    for step, at in uses:
        part = step.accesses[at].range
        edge_sets[part.allocation] |= {part.offset, part.end}
    edges = {allocation: sorted(each) for allocation, each in edge_sets.items()}
    buffers: dict[tuple[Step, int], _Buffer] = {}
    last_use: dict[tuple[Allocation, int], tuple[Step, int]] = {}  # By the number of an edge.
    for _, own in itertools.groupby(uses, lambda use: use[0]):
        for use in sorted(own, key=lambda use: not use[0].accesses[use[1]].reads):
            part, reads, _ = use[0].accesses[use[1]]
            buffers[use] = _Buffer([use], part.offset // ALIGNMENT * ALIGNMENT, part.end)
            first, last = (
                bisect.bisect_left(edges[part.allocation], x) for x in (part.offset, part.end)
            )
            for piece in range(first, last):
                if reads and (earlier := last_use.get((part.allocation, piece))):
                    _join(buffers, buffers[earlier], buffers[use])
                last_use[part.allocation, piece] = use
    return buffers


def _join(buffers: dict[tuple[Step, int], _Buffer], first: _Buffer, second: _Buffer) -> None:
    if first is not second:
        first.uses += second.uses
        first.start, first.end = min(first.start, second.start), max(first.end, second.end)
        buffers.update(dict.fromkeys(second.uses, first))


def _with_late_fills(steps: Sequence[Step], buffers: dict[tuple[Step, int], _Buffer]) -> list[Step]:
    """IREE fills a buffer as early as it can, which would take its memory for longer."""
    ordered: list[Step] = []
    waiting: dict[_Buffer, list[Step]] = collections.defaultdict(list)
    for step in steps:
        own = [buffers[step, at] for at in range(len(step.accesses)) if (step, at) in buffers]
        if step.kernel == FILL:
            waiting[own[0]].append(step)
        else:
            ordered += [*(fill for each in own for fill in waiting.pop(each, [])), step]
    return ordered


def _place(buffers: Iterable[_Buffer], times: dict[Step, int]) -> int:
    """The largest first, each at the lowest offset that is free for its life. Returns the size."""
    placed: list[tuple[_Buffer, int, int]] = []
    for buffer in sorted(buffers, key=lambda each: -each.size):
        if not (moments := [times[step] for step, _ in buffer.uses if step in times]):
            continue
        born, dies = min(moments), max(moments)
        living = (other for other, first, last in placed if first <= dies and born <= last)
        for other in sorted(living, key=lambda each: each.offset):
            if buffer.offset + buffer.size > other.offset:
                buffer.offset = max(buffer.offset, other.offset + other.size)
        placed.append((buffer, born, dies))
    return max((each.offset + each.size for each, _, _ in placed), default=0)


def plan(inference: Inference) -> Plan:
    given = Step("", [Access(each, False, True) for each in inference.inputs])
    taken = Step("", [Access(each, True, False) for each in inference.outputs])
    buffers = _find_buffers(steps := [given, *inference.steps, taken])
    steps = _with_late_fills(steps, buffers)
    size = _place(dict.fromkeys(buffers.values()), {step: at for at, step in enumerate(steps)})
    arena = Allocation()

    def moved(step: Step) -> Step:
        accesses = [*step.accesses]
        for at, each in enumerate(accesses):
            if buffer := buffers.get((step, at)):
                offset = buffer.offset + each.range.offset - buffer.start
                accesses[at] = each._replace(range=Range(arena, offset, each.range.size))
        return dataclasses.replace(step, accesses=accesses)

    given, *steps, taken = map(moved, steps)
    inputs, outputs = ([each.range for each in step.accesses] for step in (given, taken))
    scratch = aligned(inference.scratch_size)  # It comes last.
    return Plan(Inference(inputs, steps, outputs, scratch), arena, max(size + scratch, ALIGNMENT))
