"""Finds where a series steps."""

import functools
import itertools
import math
import statistics
from collections.abc import Sequence
from fractions import Fraction

import scipy

from iree_bench.compare.latency import ERROR_RATE
from iree_bench.compare.pair import exceeds

MIN_COMMITS = 3  # On each side of a step in time, so that a slow day or two isn't one.
_WINDOW = 10
_QUARTILE = 0.6745  # Of the normal distribution.
_MEDIAN_ERROR = 1.2533  # Against the mean's.
_MAD_EFFICIENCY = 0.37


def exact_steps(values: Sequence[float], threshold: Fraction) -> dict[int, float]:
    """Each index at which a count stepped, with the level before it."""
    pairs = enumerate(itertools.pairwise(values), start=1)
    return {index: before for index, (before, after) in pairs if exceeds(before, after, threshold)}


@functools.cache
def _critical_value(length: int) -> float:
    """The t value for making one test at each commit, with noise that is itself estimated."""
    freedom = max(_MAD_EFFICIENCY * length, MIN_COMMITS)
    return float(scipy.stats.t.isf(ERROR_RATE / 2 / (length - 2 * MIN_COMMITS + 1), freedom))


def _scatter(levels: Sequence[float]) -> float:
    middle = statistics.median(levels)
    return sum(abs(level - middle) for level in levels)


def _best_split(levels: Sequence[float], noise: float, least: float) -> int | None:
    """Of the places where the level moves by more than noise, the one that explains most."""
    best, best_gain = None, 0.0
    for index in range(MIN_COMMITS, len(levels) - MIN_COMMITS + 1):
        before, after = levels[max(index - _WINDOW, 0) : index], levels[index : index + _WINDOW]
        shift = abs(statistics.median(after) - statistics.median(before))
        if shift > max(least, noise * math.sqrt(1 / len(before) + 1 / len(after))):
            gain = _scatter([*before, *after]) - _scatter(before) - _scatter(after)
            if gain > best_gain and _holds_at_once(before, after):
                best, best_gain = index, gain
    return best


def _holds_at_once(before: Sequence[float], after: Sequence[float]) -> bool:
    """Whether the commits next to the split are each nearer their own side's level."""
    old, new = statistics.median(before), statistics.median(after)
    near = [(level, old, new) for level in before[-MIN_COMMITS:]]
    near += [(level, new, old) for level in after[:MIN_COMMITS]]
    return all(abs(level - own) < abs(level - other) for level, own, other in near)


def noisy_steps(values: Sequence[float], threshold: Fraction) -> dict[int, float]:
    """Each index at which a time stepped, with the level before it.

    Runs differ more than one run's samples do, so the noise is taken from commit to commit.
    """
    if len(values) < 2 * MIN_COMMITS:
        return {}
    levels = [math.log(value or 1) for value in values]
    jumps = [abs(after - before) for before, after in itertools.pairwise(levels)]
    deviation = statistics.median(jumps) / _QUARTILE / math.sqrt(2)
    noise = _critical_value(len(levels)) * _MEDIAN_ERROR * deviation
    splits, spans = [], [(0, len(levels))]
    while spans:
        start, end = spans.pop()
        if index := _best_split(levels[start:end], noise, math.log1p(threshold)):
            splits.append(start + index)
            spans += [(start, start + index), (start + index, end)]
    splits.sort()
    starts = [
        max(start, index - _WINDOW) for start, index in zip([0, *splits], splits, strict=False)
    ]
    return {i: statistics.median(values[start:i]) for start, i in zip(starts, splits, strict=True)}
