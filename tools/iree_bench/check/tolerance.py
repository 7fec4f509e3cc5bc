"""How far an output may be from its reference. docs/checking.md gives the reasons."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.check.distance import Errors, relative_allowance
from iree_bench.results.checks import Tolerance

# rtol, and atol as a fraction of the output's typical magnitude.
_FLOAT_DEFAULTS = {
    "bfloat16": (4e-2, 4e-2),
    "float16": (1e-2, 1e-2),
    "float32": (1e-4, 1e-3),
    "float64": (1e-9, 1e-8),
}
# IREE is one more implementation, and may stray somewhat further than the framework's others.
_NOISE_MARGIN = 2

_Pairs = list[tuple[Array, Array]]


def _typical_magnitude(cases: Sequence[Array]) -> float:
    # The median, since one huge value, such as a mask's, must not excuse errors in all the others.
    values = np.abs(np.concatenate([case.ravel() for case in cases]).astype(np.float64))
    values = values[np.isfinite(values) & (values > 0)]
    return float(np.median(values)) if values.size else 0.0


def _usable(expected: Sequence[Array], runs: Sequence[Sequence[Array]]) -> list[_Pairs]:
    """Each run's cases beside the reference's, apart from runs that gave NaN or another shape."""
    paired = [[*zip(run, expected, strict=True)] for run in runs]
    return [run for run in paired if math.isfinite(Errors.between(run, 0).rms)]


def disagreement(expected: Sequence[Array], others: Sequence[Sequence[Array]]) -> float:
    return max((Errors.between(run, 0).largest for run in _usable(expected, others)), default=0.0)


def choose(
    expected: Sequence[Array],
    *,
    noisy: Sequence[Sequence[Array]] = (),
    step: float | None = None,
    atol: float | None = None,
    rtol: float | None = None,
) -> Tolerance:
    """The tolerance of one output. That of a quantized one is finished by `for_quantized`.

    Args:
      expected: The reference's output in each case.
      noisy: The same from other runs of the framework, which differ from it only by rounding.
      step: The distance between the output's values, if it is quantized or dequantized.
      atol: The user's choice.
      rtol: The user's choice.
    """
    dtype = expected[0].dtype
    default_rtol, fraction = _FLOAT_DEFAULTS.get(dtype.name, (0.0, 0.0))
    rtol = default_rtol if rtol is None else rtol
    if atol is not None:
        return Tolerance(atol, rtol)
    if step is None and not arrays.is_float(dtype):
        return Tolerance(0, rtol)  # An index or a count is right or wrong.

    runs = _usable(expected, noisy)
    noise = [Errors.between([pair], rtol) for run in runs for pair in run]
    widest = _NOISE_MARGIN * max((case.largest for case in noise), default=0.0)
    rms = _NOISE_MARGIN * max((case.rms for case in noise), default=0.0)
    floor = (step or 0) + fraction * _typical_magnitude(expected)
    channel_bias = None
    if widest > floor:
        # A dropped bias can hide in the noise of single values, but not in a channel's mean.
        noisiest = max(Errors.between(run, rtol).channel_bias for run in runs)
        channel_bias = max(floor, _NOISE_MARGIN * noisiest)
    if step:
        bias = _NOISE_MARGIN * max((abs(case.bias) for case in noise), default=0.0)
        return Tolerance(max(floor, widest), rtol, rms, bias, channel_bias)
    if widest <= floor:
        return Tolerance(floor, rtol)
    # A few elements may be that far out, but not all of them.
    return Tolerance(widest, rtol, max(floor, rms), channel_bias=channel_bias)


def for_quantized(chosen: Tolerance, step: float, value_count: int) -> Tolerance:
    """Widens the limits on the averages of this many errors by what chance can do."""
    chance = max(value_count, 1) ** -0.5
    # An operator that rounds the other way puts up to half of the values one step out.
    share = 0.5 + 0.75 * chance
    rms, bias = chosen.rms or 0, chosen.bias or 0
    return replace(
        chosen,
        rms=max(rms, step * math.sqrt(share)),
        bias=max(bias, step * share, _NOISE_MARGIN * rms * chance),
    )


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
