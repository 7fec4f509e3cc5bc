"""Finds whether a wrong module would have failed, which is what makes a match worth having."""

from collections.abc import Sequence

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.check.distance import Errors, relative_allowance
from iree_bench.results.checks import Tolerance

WRONG_SCALES = (0.9, 1.1)


def passes_when_scaled(
    expected: Sequence[Array], factor: float, zero_point: int, tolerance: Tolerance
) -> bool:
    """Whether a module whose real values were this many times the right ones would pass."""
    wide = (case.astype(np.float64) for case in expected)
    pairs = ((zero_point + (case - zero_point) * factor, case) for case in wide)
    return Errors.between(pairs, tolerance.rtol).are_within(tolerance)


def depends_on_input(expected: Sequence[Array], tolerance: Tolerance) -> bool:
    """Whether a module that ignored its inputs would be caught on this output.

    With one case, some constant always passes, so this asks only whether zeros would be caught.
    """
    first = expected[0]
    if len(expected) == 1:
        zeros = np.zeros_like(first)
        return not Errors.between([(zeros, first)], tolerance.rtol).are_within(tolerance)
    if any(case.shape != first.shape for case in expected):
        return True
    if tolerance.atol == tolerance.rtol == 0:  # Doubles can't tell large neighbours apart.
        return any(not np.array_equal(case, first) for case in expected)

    # Each case admits an interval for each element. A constant has to lie in all of them.
    lowest, highest = np.full(first.shape, -np.inf), np.full(first.shape, np.inf)
    for case in expected:
        wide, allowance = case.astype(np.float64), relative_allowance(case, tolerance.rtol)
        with np.errstate(over="ignore"):
            lowest = np.maximum(lowest, wide - allowance - tolerance.atol)
            highest = np.minimum(highest, wide + allowance + tolerance.atol)
    if np.any(lowest > highest):
        return True
    if tolerance.rms is None:
        return False
    # The mean has the least RMS error of any constant. rtol can excuse at most its own RMS.
    mean = sum(case.astype(np.float64) / len(expected) for case in expected)
    spread = Errors.between(((np.asarray(mean), case.astype(np.float64)) for case in expected), 0)
    size = Errors.between(((np.zeros_like(case), case) for case in expected), 0)
    return spread.rms > tolerance.rms + tolerance.rtol * size.rms
