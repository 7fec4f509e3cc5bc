"""Finds what changed between the two ends."""

import dataclasses

import msgspec

from iree_bench.ab.workflow import time_and_judge
from iree_bench.base.errors import UserError, listing
from iree_bench.bisect.built import Built
from iree_bench.bisect.search import Mark
from iree_bench.compare import wording
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.verdicts import CHANGES, BenchmarkVerdict, Comparison, Verdict
from iree_bench.results.schema import Result
from iree_bench.tables.metrics import JUDGED, RATES, SPEEDS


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
    change: float = 0  # From the good end to the bad one, as a fraction. Only a time needs it.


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
        if metric.verdict == goal.verdict and goal.metric in (None, name) and name not in RATES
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
