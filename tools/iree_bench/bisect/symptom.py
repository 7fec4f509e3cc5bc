"""What changed between the two ends, and whether a revision between them has that change."""

import copy
import dataclasses
import math
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from iree_bench.ab import interleaving, paired
from iree_bench.ab.interleaving import Side
from iree_bench.ab.workflow import time_and_judge
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.bisect.search import Mark
from iree_bench.compare import failures, latency, wording
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.verdicts import CHANGES, BenchmarkVerdict, Comparison, Verdict
from iree_bench.contracts.benchmark import Run
from iree_bench.results.merging import is_same_build
from iree_bench.results.schema import Result
from iree_bench.results.units import format_change, format_value
from iree_bench.tables.metrics import JUDGED, LATENCY, SPEEDS


@dataclasses.dataclass(frozen=True)
class Goal:
    """What the user asked for. By default, that is a failure, or else the worst regression."""

    thresholds: Thresholds
    metric: str | None = None
    failure: bool = False
    improvement: bool = False
    budget: float | None = None  # In seconds, for each paired comparison.

    @property
    def verdict(self) -> Verdict:
        return "improved" if self.improvement else "regressed"

    def word(self, mark: Mark) -> str:
        """Nobody would call an improvement bad."""
        return {"good": "before", "bad": "improved"}.get(mark, mark) if self.improvement else mark


class Symptom(msgspec.Struct):
    target: str
    id: str
    metric: str | None  # None for a failure.
    change: float = 0  # From the good end to the bad one, as a fraction. Only latency needs it.


class Built(msgspec.Struct):
    """One revision's benchmarks, by target, since a new flag can change a benchmark's id."""

    results: dict[str, Result] = {}
    runs: dict[str, Run] = {}
    error: str | None = None  # Why it has no results at all.

    def result(self, target: str) -> Result:
        reason = self.error or f"It has no {target}."
        absent = Result(target, "", "", "failed", reason=reason, target=target)
        return self.results.get(target, absent)

    def side(self, ids: dict[str, str], metric: str | None) -> Side:
        """A copy to compare. `ids` are by target, and only `metric` is wanted, if there is one."""
        results = {id_: copy.deepcopy(self.result(target)) for target, id_ in ids.items()}
        for id_, result in results.items():
            result.id = id_
            if metric and result.metrics:  # Being over its budget doesn't spoil a measurement.
                result.status, result.reason, result.known_failure = "ok", None, None
            if metric and metric != LATENCY:
                result.metrics.pop(LATENCY, None)
        return Side.of(results, self.runs if metric in (None, LATENCY) else {})


class Finding(NamedTuple):
    mark: Mark
    note: str


def first_lines(result: Result) -> str:
    return shorten(" ".join((result.reason or result.status).split("\n")[:2]))


def check_good_end(good: Built, goal: Goal) -> dict[str, Result]:
    """Returns the results that a search can start from, by target."""
    usable = {
        target: result
        for target, result in good.results.items()
        if (result.metrics if goal.metric else result.status == "ok")
    }
    if not usable:
        reasons = (f"{x.target} {x.status}: {x.reason}" for x in good.results.values())
        raise UserError(
            f"The good end isn't good. {next(reasons, good.error)}",
            "Give --good a revision at which it passes.",
        )
    if goal.metric and not any(goal.metric in each.metrics for each in usable.values()):
        known = dict.fromkeys(name for each in usable.values() for name in each.metrics)
        raise UserError(
            f"No benchmark has {goal.metric} at the good end.",
            f"Give --metric one of: {listing(name for name in known if name in JUDGED)}.",
        )
    return usable


def _refusal(benchmarks: list[BenchmarkVerdict], goal: Goal) -> UserError:
    """Why there is nothing to search for."""
    for benchmark in benchmarks:
        if benchmark.verdict == "failed":
            return UserError(
                f"{benchmark.target} fails at the bad end: {benchmark.reason}",
                "Give --bad a revision at which it passes, or search by --failure.",
            )
        for name, metric in benchmark.metrics.items():
            if name not in ([goal.metric] if goal.metric else JUDGED):
                continue
            base, new, change, _ = wording.cells(metric)
            said = f"{name} of {benchmark.target} went from {base} to {new} ({change})"
            if metric.verdict in CHANGES:
                remedy = "Leave out" if goal.improvement else "To find where, add"
                return UserError(f"The {said}, so it {metric.verdict}.", f"{remedy} --improvement.")
            if metric.verdict == "inconclusive":
                return UserError(
                    f"The ends may not differ. The {said}. {metric.reason}",
                    "Raise --budget, use a quieter machine, or lower --threshold.",
                )
    return UserError(
        f"The ends don't differ in {goal.metric or 'any metric'} by more than its threshold.",
        "Check the ends and the targets, or lower --threshold.",
    )


def _changes(comparison: Comparison, goal: Goal) -> list[Symptom]:
    """A change of speed comes first, and then the largest."""
    found = [
        Symptom(str(benchmark.target), benchmark.id, name, metric.change or 0)
        for benchmark in comparison.benchmarks
        for name, metric in benchmark.metrics.items()
        if metric.verdict == goal.verdict and goal.metric in (None, name)
    ]
    return sorted(found, key=lambda each: (each.metric not in SPEEDS, -abs(each.change)))


def find(good: Built, bad: Built, goal: Goal) -> list[Symptom]:
    """What there is to search for, the worst first."""
    ids = {
        target: result.id
        for target, result in check_good_end(good, goal).items()
        if target in bad.results or bad.error
    }
    if not ids:
        raise UserError(
            "No benchmark that passes at the good end exists at the bad end.",
            "Name targets that both ends have.",
        )
    if not (goal.metric or goal.improvement):
        failed = [target for target in ids if bad.result(target).status == "failed"]
        if failed:
            return [Symptom(target, ids[target], None) for target in failed]
    if goal.failure:
        raise UserError(
            "The ends don't differ: nothing that passes at the good end fails at the bad end.",
            "Check the ends and the targets, or leave out --failure.",
        )
    sides = good.side(ids, goal.metric), bad.side(ids, goal.metric)
    comparison = time_and_judge(*sides, goal.thresholds, goal.budget)
    if not (found := _changes(comparison, goal)):
        raise _refusal(comparison.benchmarks, goal)
    return found


def _judge_failure(result: Result, bad: Result) -> Finding:
    if result.status == "ok":
        return Finding("good", "passed")
    is_bad = result.status == "failed" and failures.are_alike(result, bad)
    return Finding("bad" if is_bad else "skipped", first_lines(result))


def _judge_exact(result: Result, good: Result, bad: Result, metric: str) -> Finding:
    value, before, after = (each.metrics[metric].median for each in (result, good, bad))
    text = format_value(value, result.metrics[metric].unit)
    change = f" ({format_change(value / before - 1)})" if before and value != before else ""
    return Finding("good" if abs(value - before) < abs(value - after) else "bad", text + change)


def _judge_latency(symptom: Symptom, built: Built, good: Built, goal: Goal) -> Finding:
    """Times it in turns with the good end, to learn if it has more than half of the change."""
    sides = [each.side({symptom.target: symptom.id}, LATENCY) for each in (good, built)]
    # The slower end goes second, so that the change is always a rise.
    whole = 1 / (1 + symptom.change) - 1 if goal.improvement else symptom.change
    timers = interleaving.short_timers(sides[0], sides[1], symptom.id)
    half = math.sqrt(1 + whole) - 1
    test = paired.PairedComparison(symptom.id, timers[:: -1 if goal.improvement else 1], half)
    test.least_rounds = latency.MIN_SAMPLES
    paired.run([test], paired.SECONDS_EACH if goal.budget is None else goal.budget)
    for error in test.sampler.failures.values():
        return Finding("skipped", f"It couldn't be timed: {shorten(error.cause)}")
    interval = test.interval()
    change = 1 / (1 + interval.change) - 1 if goal.improvement else interval.change
    note = f"{format_change(change)} in {test.sampler.rounds} rounds"
    if interval.low <= 0 and interval.high >= whole:
        return Finding("skipped", f"{note}, with too much noise to tell it from either end")
    return Finding("bad" if interval.change > half else "good", note)


def judge(
    symptom: Symptom,
    built: Built,
    ends: tuple[Built, Built],
    judged: Iterable[tuple[Built, Mark]],
    goal: Goal,
) -> Finding:
    """`judged` has the revisions that are known to be good or bad."""
    result, good, bad = (each.result(symptom.target) for each in (built, *ends))
    if not symptom.metric:
        return _judge_failure(result, bad)
    if symptom.metric not in result.metrics:
        why = f"It has no {symptom.metric}." if result.status == "ok" else first_lines(result)
        return Finding("skipped", why)
    if symptom.metric != LATENCY:
        return _judge_exact(result, good, bad, symptom.metric)
    for other, mark in judged:
        if is_same_build(result, other.result(symptom.target)):
            return Finding(mark, "the same build as one that was judged")
    return _judge_latency(symptom, built, ends[0], goal)
