"""When a change in latency is real."""

import statistics
from collections.abc import Mapping, Sequence
from typing import TypeVar

from iree_bench.compare.intervals import Interval, Samples, estimate
from iree_bench.compare.verdicts import Verdict

# The chance that any interval of a whole report misses.
ERROR_RATE = 0.01
MIN_SAMPLES = 9

# The numbers of rounds at which `bench ab` may stop. Each is another chance to err. A comparison
# that runs out of time is judged once more, in place of the looks that it didn't reach.
LOOKS = (15, 25, 40, 60, 90, 135, 200, 300, 500, 1000)

_Key = TypeVar("_Key")

_MIN_CONTROLS = 3
_DRIFT_FACTOR = 3  # Times the median, which makes about two standard deviations.


def intervals(samples: Mapping[_Key, Samples], tests: int) -> dict[_Key, Interval]:
    """Confidence intervals, with Bonferroni's correction for a report of that many tests."""
    found: dict[_Key, Interval] = {}
    for paired, looks in ((False, 1), (True, len(LOOKS))):
        chosen = {key: each for key, each in samples.items() if each.paired == paired}
        error_rate = ERROR_RATE / max(tests, 1) / looks
        found.update(zip(chosen, estimate([*chosen.values()], error_rate), strict=True))
    return found


def drift(control_changes: Sequence[float]) -> float:
    """How far a time may move between two runs by itself, from benchmarks that didn't change."""
    if len(control_changes) < _MIN_CONTROLS:
        return 0
    return _DRIFT_FACTOR * statistics.median(map(abs, control_changes))


def judge(interval: Interval, threshold: float, drift: float = 0) -> tuple[Verdict, str | None]:
    """The verdict, and the reason if it is inconclusive.

    A verdict needs the whole interval on its side of the threshold, so that it can be wrong only
    where the interval misses. The estimate alone often crosses a threshold that the truth is near.
    """
    if interval.low > threshold or interval.high < -threshold:
        if abs(interval.change) <= drift:
            return "inconclusive", (
                f"The machine drifted: modules that didn't change moved by"
                f" {drift / _DRIFT_FACTOR:.1%}. Use `bench ab`."
            )
        return "regressed" if interval.change > 0 else "improved", None
    if -threshold <= interval.low and interval.high <= threshold:
        return "unchanged", None
    limit = f"{threshold * 100:g}%"
    if interval.low > 0 or interval.high < 0:
        way = "slower" if interval.change > 0 else "faster"
        return "inconclusive", f"It measured {way}, but may be within the threshold of {limit}."
    return "inconclusive", f"Too much noise to rule out a change of {limit}."
