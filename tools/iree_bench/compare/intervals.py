"""Confidence intervals for a change in time, by Yuen's test on logarithms.

Trimming ignores the samples that a busy machine spoils. A rank test would too, but with ten samples
a side it can't reach the confidence that a report of many benchmarks needs.
"""

import collections
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

_TRIM = 0.2


class Samples(NamedTuple):
    base: Sequence[float]
    new: Sequence[float]
    paired: bool = False  # Whether base[i] and new[i] were taken together.


class Interval(NamedTuple):
    """A change and its bounds, as fractions: 0.05 is 5% slower."""

    change: float
    low: float
    high: float


def _estimate_alike(group: Sequence[Samples], error_rate: float) -> list[Interval]:
    base = np.log(np.array([each.base for each in group], float))
    new = np.log(np.array([each.new for each in group], float))
    if group[0].paired:
        # Against a constant, the two-sample test is the one-sample test.
        base, new = np.zeros_like(base), new - base
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Of no variance.
        test = scipy.stats.ttest_ind(new, base, axis=1, equal_var=False, trim=_TRIM)
    low, high = test.confidence_interval(1 - error_rate)
    # Clipped, since absurd samples would overflow.
    rows = np.expm1(np.stack([(low + high) / 2, low, high], axis=1).clip(max=100))
    return [Interval(*row) for row in rows.tolist()]


def estimate(samples: Sequence[Samples], error_rate: float) -> list[Interval]:
    """An interval for each pair of samples, which misses the true change at `error_rate`."""
    # One call for all of a shape is a hundred times faster than a call for each.
    shapes: dict[tuple[int, int, bool], list[int]] = collections.defaultdict(list)
    for index, each in enumerate(samples):
        shapes[len(each.base), len(each.new), each.paired].append(index)
    found: dict[int, Interval] = {}
    for indices in shapes.values():
        intervals = _estimate_alike([samples[index] for index in indices], error_rate)
        found.update(zip(indices, intervals, strict=True))
    return [found[index] for index in range(len(samples))]
