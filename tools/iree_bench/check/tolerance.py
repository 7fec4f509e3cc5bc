"""How far an output may be from its reference. docs/checking.md gives the reasons."""

import itertools
from collections.abc import Sequence

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.results.checks import Tolerance

# rtol, and atol as a fraction of the output's typical magnitude.
_FLOAT_DEFAULTS = {
    "bfloat16": (4e-2, 4e-2),
    "float16": (1e-2, 1e-2),
    "float32": (1e-4, 1e-3),
    "float64": (1e-9, 1e-8),
}
# IREE is a third implementation, and may stray somewhat further than the second.
_DISAGREEMENT_MARGIN = 2


def absolute_error(actual: Array, expected: Array) -> Array:
    """Each element's error. NaN is infinitely wrong, even where NaN was expected."""
    with np.errstate(all="ignore"):
        error = np.abs(actual.astype(np.float64) - expected.astype(np.float64))
        equal = actual == expected
    if not arrays.is_float(expected.dtype):
        error = np.maximum(error, 1)  # Doubles can't tell large neighbours apart.
    return np.where(equal, 0, np.where(np.isnan(error), np.inf, error))


def excess_error(actual: Array, expected: Array, rtol: float) -> Array:
    """What is left of each error for `atol` to cover."""
    magnitude = np.nan_to_num(np.abs(expected.astype(np.float64)), posinf=0)
    return np.asarray(np.maximum(absolute_error(actual, expected) - rtol * magnitude, 0))


def rms(errors: Array) -> float:
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(np.square(errors)))) if errors.size else 0.0


def within(actual: Array, expected: Array, tolerance: Tolerance, factor: float = 1) -> bool:
    """Whether `actual` is inside `factor` times the tolerance."""
    excess = excess_error(actual, expected, tolerance.rtol * factor)
    if tolerance.rms is not None and rms(excess) > tolerance.rms * factor:
        return False
    return bool(excess.max(initial=0) <= tolerance.atol * factor)


def _typical_magnitude(cases: Sequence[Array]) -> float:
    # The median, since one huge value, such as a mask's, must not excuse errors in all the others.
    values = np.abs(np.concatenate([case.ravel() for case in cases]).astype(np.float64))
    values = values[np.isfinite(values) & (values > 0)]
    return float(np.median(values)) if values.size else 0.0


def choose(
    expected: Sequence[Array],
    *,
    alternative: Sequence[Array] = (),
    step: float | None = None,
    atol: float | None = None,
    rtol: float | None = None,
) -> Tolerance:
    """The tolerance of one output.

    Args:
      expected: The reference's output in each case.
      alternative: The same from the framework's second implementation, if it has one.
      step: The distance between the output's values, if it is quantized or dequantized.
      atol: The user's choice.
      rtol: The user's choice.
    """
    dtype = expected[0].dtype
    default_rtol, fraction = _FLOAT_DEFAULTS.get(dtype.name, (0.0, 0.0))
    rtol = default_rtol if rtol is None else rtol
    if atol is not None:
        return Tolerance(atol, rtol)
    if step is None and dtype.name in ("int8", "uint8"):
        step = 1
    if step is None and not arrays.is_float(dtype):
        return Tolerance(0, rtol)  # An index or a count is right or wrong.

    floor = (step or 0) + fraction * _typical_magnitude(expected)
    gaps = [excess_error(*pair, rtol) for pair in zip(alternative, expected, strict=False)]
    widest = _DISAGREEMENT_MARGIN * float(max((gap.max(initial=0) for gap in gaps), default=0))
    if not floor < widest < np.inf:
        return Tolerance(floor, rtol)
    # A few elements may be that far out, but not all of them.
    return Tolerance(widest, rtol, rms=max(floor, _DISAGREEMENT_MARGIN * max(map(rms, gaps))))


def depends_on_input(expected: Sequence[Array], tolerance: Tolerance) -> bool:
    """Whether a module that ignored its inputs would be caught on this output."""
    if len(expected) == 1:
        expected = [expected[0], np.zeros_like(expected[0])]
    # No one answer is within the tolerance of two references that are twice that far apart.
    return any(
        a.shape != b.shape or not within(a, b, tolerance, factor=2)
        for a, b in itertools.combinations(expected, 2)
    )
