"""Times candidates in turns with the default, since a machine's speed changes by the second."""

import functools
import statistics
from collections.abc import Sequence
from operator import truediv

from iree_bench.ab import paired
from iree_bench.base.errors import UserError
from iree_bench.compare import latency
from iree_bench.compare.intervals import Interval
from iree_bench.compare.thresholds import Thresholds
from iree_bench.devices import kinds
from iree_bench.harness.sampler import Sampler
from iree_bench.harness.timer import Timer
from iree_bench.runtime.commands import LATENCY_SAMPLES
from iree_bench.tables.metrics import LATENCY
from iree_bench.tune.trial import Trial

_ROUNDS = 12


def _timer(trial: Trial, default: Trial) -> Timer:
    assert trial.timer
    assert default.result
    return trial.timer.shortened(default.result.metrics[LATENCY].median)


@functools.cache
def latency_of(trial: Trial) -> float:
    """In ns, from samples of the usual length."""
    assert trial.timer
    with kinds.holding(trial.timer.hardware) as device:
        timer = trial.timer.on(device)
        return statistics.median(timer.sample() for _ in range(LATENCY_SAMPLES))


def time_against(default: Trial, trials: Sequence[Trial]) -> None:
    """Adds to each trial's latency ratios, or gives it a failure."""
    assert default.timer
    sampler = Sampler[Trial]()
    with kinds.holding(default.timer.hardware) as device:
        passing = [trial for trial in [default, *trials] if not trial.failure]
        timers = {trial: _timer(trial, default).on(device).sample for trial in passing}
        while sampler.rounds < _ROUNDS:
            sampler.take_round(timers, pin=default.timer.has_one_thread)
            if default in sampler.failures:
                raise sampler.failures[default]
    for trial in timers:
        if trial in sampler.failures:
            trial.failure = str(sampler.failures[trial])
        trial.latency_ratios += map(truediv, sampler.samples[trial], sampler.samples[default])


def confirm(default: Trial, winner: Trial) -> tuple[bool, Interval]:
    """Runs `bench ab`'s test on new samples, since the samples that chose a winner flatter it."""
    threshold = float(Thresholds().of("", LATENCY))
    timers = [_timer(default, default), _timer(winner.measured, default)]
    comparison = paired.PairedComparison("", timers, threshold, least_rounds=latency.LOOKS[0])
    paired.run([comparison], paired.SECONDS_EACH)
    for error in comparison.sampler.failures.values():
        raise UserError(f"The last comparison failed: {error}", "Run again.")
    interval = comparison.interval()
    return latency.judge(interval, threshold)[0] == "improved", interval
