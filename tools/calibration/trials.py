"""Comparisons whose true answer is known, through the code that `bench` itself uses."""

import copy
import dataclasses
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from iree_bench.ab import interleaving, paired, sides
from iree_bench.ab.interleaving import Side
from iree_bench.base.errors import UserError
from iree_bench.bazel.client import Bazel
from iree_bench.compare import judging, latency
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.verdicts import Verdict
from iree_bench.harness.timer import Timer
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Result
from iree_bench.runtime.commands import LATENCY_SAMPLES

_ID = "trial"
_RETIRED_THRESHOLD = 0.05


@dataclasses.dataclass(frozen=True)
class Build:
    checked: Result
    timer: Timer

    @classmethod
    def of(cls, target: str, scratch: Path) -> "Build":
        side = sides.prepare(Bazel(), [target], scratch)
        (result,) = side.results.values()
        if result.status != "ok":
            raise UserError(f"{target} didn't pass: {result.reason}", "Fix that first.")
        return cls(result, side.timers[result.id])

    def counted_as(self, other: "Build") -> "Build":
        """Divides its time by the other's number of repeats."""
        repeats = other.timer.invocation.dispatch_repeats
        invocation = dataclasses.replace(self.timer.invocation, dispatch_repeats=repeats)
        return Build(self.checked, Timer(self.timer.runtime, invocation))

    def copied_to(self, folder: Path) -> Side:
        """New files each time, since where they lie in memory could matter."""
        folder.mkdir()
        runtime, invocation = self.timer.runtime, self.timer.invocation
        tool = Path(shutil.copy(runtime.benchmark_module, folder))
        vmfb = Path(shutil.copy(invocation.vmfb, folder))
        timer = Timer(
            dataclasses.replace(runtime, benchmark_module=tool),
            dataclasses.replace(invocation, vmfb=vmfb),
        )
        result = copy.deepcopy(self.checked)
        result.id = _ID
        return Side({_ID: result}, {_ID: timer})


@dataclasses.dataclass(frozen=True)
class Trial:
    verdict: Verdict
    change: float
    base: Sequence[float]
    new: Sequence[float]

    @classmethod
    def judged(cls, base: Side, new: Side) -> "Trial":
        comparison = judging.compare(base.results, new.results, Thresholds(), shortcut=False)
        found = comparison.benchmarks[0].metrics["latency"]
        samples = [side.results[_ID].metrics["latency"].samples for side in (base, new)]
        return cls(found.verdict, found.change or 0, *samples)

    def retired_verdict(self, count: int | None = None) -> Verdict:
        """The verdict of IREE's retired suite, on the first `count` samples."""
        change = statistics.mean(self.new[:count]) / statistics.mean(self.base[:count]) - 1
        if abs(change) <= _RETIRED_THRESHOLD:
            return "unchanged"
        return "regressed" if change > 0 else "improved"


def interleaved(first: Build, second: Build, budget: float) -> Iterator[Trial]:
    """Compares two builds as `bench ab` does."""
    while True:
        with tempfile.TemporaryDirectory() as scratch:
            base, new = first.copied_to(Path(scratch, "b")), second.copied_to(Path(scratch, "n"))
            timed = interleaving.comparisons(base, new, Thresholds(), shortcut=False)
            paired.take_turns(timed, budget)
            interleaving.record(base, new, timed)
        yield Trial.judged(base, new)


class Round(NamedTuple):
    base: float
    new: float
    seconds: float  # How long it took to take both samples.


def record(build: Build, seconds: float) -> list[Round]:
    """Takes rounds of a build and a copy of it, with new files as often as `bench ab` has them."""
    rounds: list[Round] = []
    end = time.monotonic() + seconds
    while (started := time.monotonic()) < end:
        with tempfile.TemporaryDirectory() as scratch:
            copies = (build.copied_to(Path(scratch, name)) for name in "bn")
            (timed,) = interleaving.comparisons(
                next(copies), next(copies), Thresholds(), shortcut=False
            )
            while (now := time.monotonic()) < min(started + paired.SECONDS_EACH, end):
                timed.take_round()
                for error in timed.sampler.failures.values():
                    raise error
                base, new = (timed.sampler.samples[side][-1] for side in (paired.BASE, paired.NEW))
                rounds.append(Round(base, new, time.monotonic() - now))
    return rounds


def replayed(rounds: Sequence[Round], slowdown: float, budget: float) -> Iterator[Trial]:
    """Comparisons that use up the rounds, one after another, with the new side's times scaled.

    The noise is real and the slowdown exact, which no real change to a module could give.
    """
    threshold, left = float(Thresholds().of(_ID, "latency")), iter(rounds)
    while True:
        timed, spent = paired.PairedComparison(_ID, [], threshold), 0.0
        while spent < budget and not timed.is_over():
            if not (taken := next(left, None)):
                return
            timed.sampler.add_round(
                {paired.BASE: taken.base, paired.NEW: taken.new * (1 + slowdown)}
            )
            spent += taken.seconds
        interval, samples = timed.interval(), timed.sampler.samples
        verdict, _ = latency.judge(interval, threshold)
        yield Trial(verdict, interval.change, samples[paired.BASE], samples[paired.NEW])


def _run_alone(build: Build) -> Side:
    with tempfile.TemporaryDirectory() as scratch:
        side = build.copied_to(Path(scratch, "b"))
        samples: list[float] = [side.timers[_ID].sample() for _ in range(LATENCY_SAMPLES)]
    side.results[_ID].metrics["latency"] = Metric("ns", samples)
    return side


def separate(build: Build) -> Iterator[Trial]:
    """Compares each run with the one before, as `bench run` and `bench compare` do."""
    base = _run_alone(build)
    while True:
        new = _run_alone(build)
        yield Trial.judged(base, new)
        base = new
