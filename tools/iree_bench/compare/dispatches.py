"""Finds the dispatches behind a changed instruction count."""

import collections
import heapq
import re
from collections.abc import Mapping

from iree_bench.compare.verdicts import Moved

MAX_LISTED = 5

# One dispatch more or fewer renumbers all that follow it.
_NUMBER = re.compile(r"(?<=_dispatch_)\d+")


def _by_kind(counts: Mapping[str, int]) -> dict[str, list[str]]:
    kinds = collections.defaultdict(list)
    for name in counts:
        kinds[_NUMBER.sub("*", name)].append(name)
    return kinds


def moved(base: Mapping[str, int], new: Mapping[str, int]) -> list[Moved]:
    """The dispatches that changed most. Names that differ only in their numbers count as one."""
    if not (base and new):
        return []
    if base.keys() == new.keys():
        found = [(name, base[name], count) for name, count in new.items()]
    else:
        before, after = _by_kind(base), _by_kind(new)
        found = []
        for kind in before | after:
            names = after[kind] or before[kind]
            counts = (
                sum(map(base.__getitem__, before[kind])),
                sum(map(new.__getitem__, after[kind])),
            )
            found.append((names[0] if len(names) == 1 else kind, *counts))
    most = heapq.nlargest(MAX_LISTED, found, key=lambda each: abs(each[2] - each[1]))
    return [Moved(*each) for each in most if each[1] != each[2]]
