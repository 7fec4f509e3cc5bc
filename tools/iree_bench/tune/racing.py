"""Times candidates in turns with the default, since a machine's speed changes by the second."""

import contextlib
import random
from collections.abc import Mapping, Sequence

from iree_bench.ab import sampling, sittings
from iree_bench.ab.timer import Timer, staying_on_this_core
from iree_bench.compare import latency
from iree_bench.compare.intervals import Interval, Samples
from iree_bench.compare.thresholds import Thresholds
from iree_bench.devices import kinds
from iree_bench.errors import UserError
from iree_bench.tune.trial import Trial

_ROUNDS = 12


def _timer(trial: Trial, default: Trial) -> Timer:
    assert trial.timer
    assert default.result
    return trial.timer.shortened(default.result.metrics["latency"].median)


def _play_round(default: Trial, timers: Mapping[Trial, Timer]) -> None:
    taken = {}
    for trial in random.sample([*timers], len(timers)):
        try:
            if not trial.failure:
                taken[trial] = timers[trial].sample()
        except UserError as error:
            if trial is default:
                raise
            trial.failure = str(error)
    for trial, sample in taken.items():
        trial.latency_ratios.append(sample / taken[default])


def race(default: Trial, trials: Sequence[Trial]) -> None:
    """Adds to their latency ratios."""
    assert default.timer
    with kinds.holding(default.timer.hardware) as device:
        timers = {trial: _timer(trial, default).on(device) for trial in [default, *trials]}
        for _ in range(_ROUNDS):
            can_pin = default.timer.has_one_thread
            with staying_on_this_core() if can_pin else contextlib.nullcontext():
                _play_round(default, timers)


def confirm(default: Trial, winner: Trial) -> tuple[bool, Interval]:
    """By `bench ab`'s test, on new samples: those that chose a winner flatter it."""
    threshold = float(Thresholds().of("", "latency"))
    timers = _timer(default, default), _timer(winner.measured, default)
    duel = sampling.Duel("", timers, threshold)
    seconds = sampling.SECONDS_EACH
    # However slow the model, it gets the rounds that a verdict needs.
    while duel.rounds < latency.LOOKS[0] and not duel.failure:
        duel.timers = timers
        sittings.run([duel], seconds, lambda _: None)
    if duel.failure:
        raise UserError(f"The last comparison failed: {duel.failure[1]}", "Run again.")
    (interval,) = latency.intervals({"": Samples(*duel.samples, paired=True)}, 1).values()
    return latency.judge(interval, threshold)[0] == "improved", interval
