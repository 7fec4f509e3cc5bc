"""Measures how far an output is from its reference."""

import dataclasses
import math
from collections.abc import Iterable

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.results.checks import Tolerance


def absolute_error(actual: Array, expected: Array) -> Array:
    """Each element's error. NaN is infinitely far from any number."""
    with np.errstate(all="ignore"):
        error = np.abs(actual.astype(np.float64) - expected.astype(np.float64))
        equal = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    if not arrays.is_float(expected.dtype):
        error = np.maximum(error, 1)  # Doubles can't tell large neighbours apart.
    return np.where(equal, 0, np.where(np.isnan(error), np.inf, error))


def relative_allowance(expected: Array, rtol: float) -> Array:
    with np.errstate(over="ignore"):
        allowance = rtol * np.nan_to_num(np.abs(expected.astype(np.float64)), posinf=0)
    return np.asarray(np.nan_to_num(allowance))


def excess_error(actual: Array, expected: Array, rtol: float) -> Array:
    """What is left of each error for `atol` to cover."""
    excess = absolute_error(actual, expected) - relative_allowance(expected, rtol)
    return np.asarray(np.maximum(excess, 0))


@dataclasses.dataclass(frozen=True)
class Errors:
    """An output's errors over some cases. All but the first are what `rtol` leaves of them."""

    largest_absolute: float
    largest: float
    rms: float
    bias: float
    channel_bias: float  # The largest mean error at one index of the last axis.
    gain: float  # The slope of the errors against the expected values. 0.1 is a tenth too large.

    @classmethod
    def between(cls, pairs: Iterable[tuple[Array, Array]], rtol: float) -> "Errors":
        """`pairs` has the actual and the expected value of each case."""
        largest_absolute = largest = squares = total = count = products = size = 0.0
        channels: dict[int, list[Array]] = {}  # By their number, which may differ between cases.
        for actual, expected in pairs:
            if actual.shape != expected.shape:
                return cls(*[math.inf] * 6)
            error = absolute_error(actual, expected)
            excess = np.maximum(error - relative_allowance(expected, rtol), 0)
            largest_absolute = max(largest_absolute, float(error.max(initial=0)))
            largest = max(largest, float(excess.max(initial=0)))
            with np.errstate(all="ignore"):
                squares += float(np.square(excess).sum())
                signed = np.where(actual < expected, -excess, excess)
                total += float(signed.sum())
                finite = np.nan_to_num(expected.astype(np.float64), posinf=0, neginf=0)
                products += float((signed * finite).sum())
                size += float(np.square(finite).sum())
                if signed.size:
                    means = signed.mean(axis=tuple(range(signed.ndim - 1)))
                    channels.setdefault(means.size, []).append(means)
            count += excess.size
        count = count or 1
        with np.errstate(all="ignore"):
            biases = [float(np.abs(np.mean(each, axis=0)).max()) for each in channels.values()]
        rms, channel_bias = math.sqrt(squares / count), max(biases, default=0.0)
        gain = products / size if 0 < size < math.inf else 0.0
        return cls(largest_absolute, largest, rms, total / count, channel_bias, gain)

    def are_within(self, tolerance: Tolerance) -> bool:
        return (
            self.largest <= tolerance.atol
            and (tolerance.rms is None or self.rms <= tolerance.rms)
            and (tolerance.bias is None or abs(self.bias) <= tolerance.bias)
            and (tolerance.channel_bias is None or self.channel_bias <= tolerance.channel_bias)
            and (tolerance.gain is None or abs(self.gain) <= tolerance.gain)
        )
