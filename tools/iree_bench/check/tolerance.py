"""How far an output may be from its reference. docs/checking.md gives the reasons."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.check.distance import Errors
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
# Of an 8-bit output that isn't quantized, this share may be floats that were rounded the other way.
_ROUNDED_SHARE = 1e-3
_LEAST_GAIN = 0.05  # Half of the tenth at which a check is weak.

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

    runs = _usable(expected, noisy)
    noise = [Errors.between([pair], rtol) for run in runs for pair in run]
    widest = _NOISE_MARGIN * max((case.largest for case in noise), default=0.0)
    rms = _NOISE_MARGIN * max((case.rms for case in noise), default=0.0)
    if step is None and not arrays.is_float(dtype):
        # An index or a count is right or wrong, unless it comes from floats that nearly tie.
        if dtype.kind in "iu" and dtype.itemsize == 1:
            return Tolerance(max(widest, 1), rtol, max(rms, math.sqrt(_ROUNDED_SHARE)))
        return Tolerance(widest, rtol, rms) if widest else Tolerance(0, rtol)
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
    # A few elements may be that far out, but not all of them, nor all in proportion.
    gain = max(_LEAST_GAIN, *(_NOISE_MARGIN * abs(case.gain) for case in noise))
    return Tolerance(widest, rtol, max(floor, rms), channel_bias=channel_bias, gain=gain)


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


def for_wide(
    own: Tolerance, expected: Sequence[Array], ordinary: Tolerance, usual: Sequence[Array]
) -> Tolerance:
    """The tolerance of the wide cases. `own` is what `choose` gives for them alone.

    It is never stricter than that of the ordinary cases, whose outputs are `usual`, and it grows
    with the outputs as rounding errors do.
    """
    is_float = arrays.is_float(expected[0].dtype)
    before = _typical_magnitude(usual) if is_float else 0
    growth = max(_typical_magnitude(expected) / before, 1) if before else 1
    return Tolerance(max(own.atol, ordinary.atol * growth), own.rtol)
