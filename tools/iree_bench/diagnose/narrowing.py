"""Finds the fewest nodes, or the fewest settings, with which something still goes wrong."""

import bisect
from collections.abc import Callable, Sequence
from typing import TypeVar

_T = TypeVar("_T")


def first_failing(nodes: range, fails: Callable[[range], bool]) -> range | None:
    """The first node that fails alone, or else the shortest run of nodes that fail together.

    None if even all of them together don't. `fails` should remember its answers.
    """
    if len(nodes) < 2:
        return nodes if nodes and fails(nodes) else None
    first, second = nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :]
    # If the first half passes, the second nearly always fails, so it isn't tried whole.
    if found := first_failing(first if fails(first) else second, fails):
        return found
    return _shortened(nodes, second.start, fails) if fails(nodes) else None


def failing_around(suspect: int, nodes: range, fails: Callable[[range], bool]) -> range | None:
    """A short run of nodes that has the suspect and fails. None if even all of them don't."""
    reach = 0
    while not fails(near := nodes[max(suspect - reach, 0) : suspect + reach + 1]):
        if near == nodes:
            return None
        reach = max(2 * reach, 2)
    return _shortened(near, suspect, fails)


def _shortened(nodes: range, kept: int, fails: Callable[[range], bool]) -> range:
    """Shortens a run that fails, first from its end and then from its start."""
    stops = range(kept + 1, nodes.stop)
    stop = stops.start + bisect.bisect(stops, False, key=lambda x: fails(range(nodes.start, x)))
    starts = range(nodes.start + 1, kept + 1)
    return range(
        nodes.start + bisect.bisect(starts, False, key=lambda x: not fails(range(x, stop))), stop
    )


def fewest(settings: Sequence[_T], fails: Callable[[list[_T]], bool]) -> list[_T]:
    """Drops each setting without which it still fails. It is known to pass with none."""
    kept = list(settings)
    for setting in settings:
        if (others := [each for each in kept if each is not setting]) and fails(others):
            kept = others
    return kept
