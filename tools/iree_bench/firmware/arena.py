"""Places every buffer of an inference in one arena, where buffers that never meet share memory.

IREE packs only its temporary buffers, and keeps apart those of kernels that could run at once.
Here the inputs and the outputs share the arena too, and kernels run one at a time. No output
lies on an input, so that a caller can feed any output back.
"""

import bisect
import collections
import dataclasses
import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from iree_bench.contracts.library import ALIGNMENT
from iree_bench.contracts.model import State
from iree_bench.firmware.steps import FILL, Access, Allocation, Inference, Range, Step, copy, fill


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
    reset: Sequence[Step] = ()  # They give the state its initial values.


_FILL_SIZES = (1, 2, 4, 8)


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


def _place(
    buffers: Iterable[_Buffer],
    times: dict[Step, int],
    inputs: Collection[_Buffer],
    outputs: Collection[_Buffer],
) -> int:
    """The largest first, each at the lowest offset that is free for its life. Returns the size."""
    placed: list[tuple[_Buffer, int, int]] = []
    for buffer in sorted(buffers, key=lambda each: -each.size):
        if not (moments := [times[step] for step, _ in buffer.uses if step in times]):
            continue
        born, dies = min(moments), max(moments)
        apart = outputs if buffer in inputs else inputs if buffer in outputs else ()
        taken = (x for x, first, last in placed if (first <= dies and born <= last) or x in apart)
        for other in sorted(taken, key=lambda each: each.offset):
            if buffer.offset + buffer.size > other.offset:
                buffer.offset = max(buffer.offset, other.offset + other.size)
        placed.append((buffer, born, dies))
    return max((each.offset + each.size for each, _, _ in placed), default=0)


def _with_ends(inference: Inference) -> list[Step]:
    """The caller's writing of the inputs comes first, and its reading of the outputs last."""
    given = Step("", [Access(each, False, True) for each in inference.inputs])
    taken = Step("", [Access(each, True, False) for each in inference.outputs])
    return [given, *inference.steps, taken]


def _with_own_outputs(inference: Inference) -> Inference:
    """Copies each output that is weights, or that is an input or a part of one."""
    inputs, steps, outputs = {x.allocation for x in inference.inputs}, [*inference.steps], []
    for output in inference.outputs:
        if output.is_weights or output.allocation in inputs:
            steps.append(copy(output, output := Range(Allocation(), 0, output.size)))
        outputs.append(output)
    return inference._replace(steps=steps, outputs=outputs)


def _initializing(place: Range, values: bytes) -> Step:
    if len(values) in _FILL_SIZES:
        return fill(place, values)
    return copy(Range(Allocation(values), 0, len(values)), place)


def plan(inference: Inference, state: Sequence[State] = ()) -> Plan:
    """The last steps copy the state to its inputs, whose memory is free for others until then."""
    buffers = _find_buffers(steps := _with_ends(_with_own_outputs(inference)))
    steps = _with_late_fills(steps, buffers)
    ends = ({buffers[x, at] for at in range(len(x.accesses))} for x in (steps[0], steps[-1]))
    times = {step: at for at, step in enumerate(steps)}
    size = _place(dict.fromkeys(buffers.values()), times, *ends)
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
    steps += [copy(outputs[each.output], inputs[each.input]) for each in state]
    reset = [_initializing(inputs[each.input], each.initial) for each in state]
    planned = Inference(inputs, steps, outputs, scratch)
    return Plan(planned, arena, max(size + scratch, ALIGNMENT), reset)
