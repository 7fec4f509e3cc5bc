"""What the page shows, worded here so that its script only lays it out."""

import heapq
import shlex
from collections.abc import Mapping, Sequence

import msgspec

from iree_bench.compare import wording
from iree_bench.compare.differences import flags_title
from iree_bench.compare.verdicts import BenchmarkVerdict, Comparison, MetricVerdict
from iree_bench.history.series import Series
from iree_bench.results.merging import describe_commit, machine_name, set_up
from iree_bench.results.schema import Result
from iree_bench.results.units import format_ratio, format_value
from iree_bench.tables.metrics import SPEEDS, kind_of

_BENCH = ["bazel", "run", "@rules_iree_bench//tools:bench", "--"]
_MAX_DISPATCHES = 8
_MAX_COMMITS = 200

Json = dict[str, object]


def _commands(result: Result) -> list[str]:
    if not result.target:
        return []
    flags = ["--", *result.flags["bazel"]] if result.flags.get("bazel") else []
    return [shlex.join([*_BENCH, each, result.target, *flags]) for each in ("run", "explain")]


def _facts(result: Result) -> dict[str, str]:
    facts = {
        **result.versions,
        "machine": machine_name(result),
        **set_up(result),
        "peer": result.peer_summary,
        "preset": result.preset and ". ".join([result.preset.name, *result.preset.applied]),
        "emulated CPU": result.emulated_cpu,
        **{f"label {name}": value for name, value in result.labels.items()},
        **{flags_title(stage): shlex.join(flags) for stage, flags in result.flags.items()},
    }
    if (check := result.check) and check.max_abs_error is not None:
        against = f" against {check.reference}" if check.reference else ""
        error = "none, exact" if check.exact else f"{check.max_abs_error:.3g}"
        facts["largest error"] = error + against
    return {name: value for name, value in facts.items() if value}


def _dispatches(result: Result) -> list[tuple[str, int, float]]:
    counts = result.dispatch_instructions
    total = sum(counts.values()) or 1
    costliest = heapq.nlargest(_MAX_DISPATCHES, counts, key=counts.__getitem__)
    return [(name, counts[name], round(counts[name] / total, 4)) for name in costliest]


def _samples(result: Result | None) -> list[float]:
    return result.latency.samples if result and result.latency else []


def _metrics(result: Result) -> dict[str, tuple[float, str]]:
    """Each metric as a number that sorts the best first, and as text."""
    shown = {
        name: (kind_of(name, each.unit).cost(each.median), format_value(each.median, each.unit))
        for name, each in result.metrics.items()
    }
    if ratio := result.peer_ratio:
        shown["IREE / peer"] = ratio, format_ratio(ratio)
    return shown


def _speed(result: Result) -> tuple[float, str] | None:
    if not (name := next((each for each in SPEEDS if each in result.metrics), None)):
        return None
    order, text = _metrics(result)[name]
    if ratio := result.peer_ratio:
        return order, f"{text}, {format_ratio(ratio)} peer"
    return order, f"{text} instr." if result.metrics[name].unit == "count" else text


def _benchmark(result: Result, base: Result | None, trends: Sequence[Series]) -> Json:
    variant = None if result.variant == "default" else result.variant
    notes = [result.known_failure, result.reason, result.check and result.check.note, result.note]
    return {
        "id": result.id,
        "model": result.model,
        "platform": result.platform,
        "name": " ".join(filter(None, [variant, result.run_config])),
        "ok": result.status == "ok",
        "outcome": result.outcome,
        "notes": [*dict.fromkeys(filter(None, notes + result.warnings))],
        "metrics": _metrics(result),
        "speed": _speed(result),
        "samples": {"base": _samples(base), "new": _samples(result)},
        "dispatches": _dispatches(result),
        "trends": [
            msgspec.structs.replace(each, points=each.points[-_MAX_COMMITS:]) for each in trends
        ],
        "facts": _facts(result),
        "commands": _commands(result),
    }


def _row(name: str, metric: MetricVerdict) -> Json:
    return {
        "metric": name,
        "verdict": metric.verdict,
        "cells": wording.cells(metric),
        "change": metric.change,
        "interval": metric.interval,
        "threshold": metric.threshold,
        "reason": metric.reason,
        "moved": [(each.name, wording.movement(each)) for each in metric.dispatches],
    }


def _verdict(benchmark: BenchmarkVerdict, said: Sequence[str]) -> Json:
    return {
        "id": benchmark.id,
        "verdict": benchmark.verdict,
        "reason": benchmark.reason,
        "differences": [line for line in benchmark.differences if line not in said],
        "rows": [_row(*each) for each in wording.notable_metrics(benchmark).items()],
    }


def _encoded(value: Json) -> msgspec.Raw:
    """Encodes a part early, since its JSON takes a tenth of the memory of its objects."""
    return msgspec.Raw(msgspec.json.encode(value))


def _comparison(comparison: Comparison) -> Json:
    shared = wording.shared_differences(comparison.benchmarks)
    return {
        "base": comparison.base,
        "new": comparison.new,
        "differences": shared,
        "note": wording.interval_note(comparison),
        "benchmarks": [_encoded(_verdict(each, shared)) for each in comparison.benchmarks],
    }


def content(
    results: Mapping[str, Result],
    base: Mapping[str, Result],
    comparison: Comparison | None,
    trends: Mapping[str, Sequence[Series]],
) -> Json:
    return {
        "commit": describe_commit(next(iter(results.values()))),
        "speeds": SPEEDS,
        "machines": sorted({name for each in results.values() if (name := machine_name(each))}),
        "benchmarks": [
            _encoded(_benchmark(result, base.get(id_), trends.get(id_, ())))
            for id_, result in results.items()
        ],
        "comparison": comparison and _comparison(comparison),
    }
