"""Finds the kernels behind a change in speed."""

import collections
import heapq
import re
from collections.abc import Callable, Hashable, Iterator, Sequence

from iree_bench.compare.verdicts import Moved
from iree_bench.results.schema import Kernel

MAX_LISTED = 5

# One dispatch more or fewer renumbers all that follow it.
_NUMBER = re.compile(r"(?<=_dispatch_)\d+")

Match = tuple[list[Kernel], list[Kernel]]  # The base's, and the new side's. One may be empty.


def _kind(kernel: Kernel) -> str:
    return _NUMBER.sub("*", kernel.name)


# From the surest sign that two kernels do the same work to the weakest.
_KEYS: list[Callable[[Kernel], Hashable]] = [
    lambda kernel: (_kind(kernel), *kernel.layers) if kernel.layers else None,
    _kind,
    lambda kernel: kernel.layers[0] if kernel.layers else None,
]


def _grouped(
    base: Sequence[Kernel], new: Sequence[Kernel], key: Callable[[Kernel], Hashable]
) -> dict[Hashable, Match]:
    groups: dict[Hashable, Match] = collections.defaultdict(lambda: ([], []))
    for side, kernels in enumerate([base, new]):
        for kernel in kernels:
            groups[key(kernel)][side].append(kernel)
    return groups


def matched(base: Sequence[Kernel], new: Sequence[Kernel]) -> Iterator[Match]:
    """Puts each kernel with those of the other side that do its work."""
    if {each.name for each in base} == {each.name for each in new}:
        yield from _grouped(base, new, lambda kernel: kernel.name).values()
        return
    for key in _KEYS:
        groups, base, new = _grouped(base, new, key), [], []
        for value, (before, after) in groups.items():
            if value is not None and before and after:
                yield before, after
            else:
                base.extend(before)
                new.extend(after)
    yield from _grouped(base, new, _kind).values()


def cost(kernels: Sequence[Kernel]) -> int:
    return sum(kernel.cost for kernel in kernels)


def _name(kernels: Sequence[Kernel]) -> str:
    kinds = _grouped(kernels, [], _kind)
    return " + ".join(str(kind) if same[1:] else same[0].name for kind, (same, _) in kinds.items())


def describe(match: Match) -> Moved:
    before, after = match
    layers = dict.fromkeys(layer for kernel in [*after, *before] for layer in kernel.layers)
    is_renamed = before and after and {*map(_kind, before)} != {*map(_kind, after)}
    base_name = _name(before) if is_renamed else None
    return Moved(_name(after or before), cost(before), cost(after), [*layers], base_name)


def moved(base: Sequence[Kernel], new: Sequence[Kernel]) -> list[Moved]:
    """The kernels that changed most."""
    if not (base and new):
        return []
    most = heapq.nlargest(MAX_LISTED, matched(base, new), lambda x: abs(cost(x[1]) - cost(x[0])))
    return [each for each in map(describe, most) if each.base != each.new]
