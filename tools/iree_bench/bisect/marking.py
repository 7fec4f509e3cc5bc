"""Says whether a revision between the two ends is good, bad or to be skipped."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from iree_bench.ab import interleaving, paired
from iree_bench.base.errors import shorten
from iree_bench.bisect.built import Built
from iree_bench.bisect.search import Mark
from iree_bench.bisect.symptom import Goal, Symptom
from iree_bench.compare import failures, latency
from iree_bench.results.merging import is_same_build
from iree_bench.results.schema import Result
from iree_bench.results.units import format_change, format_value
from iree_bench.tables.metrics import SAMPLED


class Finding(NamedTuple):
    mark: Mark
    note: str


def first_lines(result: Result) -> str:
    return shorten(" ".join((result.reason or result.status).split("\n")[:2]))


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


def _judge_time(symptom: Symptom, built: Built, good: Built, goal: Goal) -> Finding:
    """Times it in turns with the good end, to learn if it has more than half of the change."""
    assert symptom.metric
    sides = [each.side({symptom.target: symptom.id}, symptom.metric) for each in (good, built)]
    # The slower end goes second, so that the change is always a rise.
    whole = 1 / (1 + symptom.change) - 1 if goal.improvement else symptom.change
    timers = interleaving.short_timers(sides[0], sides[1], symptom.id, symptom.metric)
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
    if symptom.metric not in SAMPLED:
        return _judge_exact(result, good, bad, symptom.metric)
    for other, mark in judged:
        if is_same_build(result, other.result(symptom.target)):
            return Finding(mark, "the same build as one that was judged")
    return _judge_time(symptom, built, ends[0], goal)
