"""What the page shows, worded here so that its script only lays it out."""

import heapq
import shlex
from collections.abc import Mapping, Sequence

import msgspec

from iree_bench.compare import wording
from iree_bench.compare.differences import flags_title
from iree_bench.compare.verdicts import ALARMS, BenchmarkVerdict, Comparison, MetricVerdict
from iree_bench.history.series import Series
from iree_bench.results.merging import machine_name, set_up
from iree_bench.results.schema import Kernel, Profile, Result
from iree_bench.results.units import format_ratio, format_value
from iree_bench.tables.metrics import JUDGED, SPEEDS, kind_of

_MAX_POINTS = 200
# A small report lists every kernel. A large one shares these among its benchmarks.
_KERNELS_IN_ALL = 80_000
_LEAST_KERNELS = 8
_MAX_LAYERS = 20
_FROM_NOTHING = 1e30

Json = dict[str, object]


def _commands(result: Result) -> list[str]:
    if not result.target:
        return []
    flags = result.flags.get("bazel", [])
    return [wording.bench_command(each, [result.target], flags) for each in ("run", "explain")]


def _workload(result: Result) -> str:
    """Only benchmarks with the same one can be ranked."""
    return ", ".join([*result.shape, *(f"{count} {key}" for key, count in result.generate.items())])


def _curve(result: Result) -> Json:
    """A benchmark's place in the plot of latency against size."""
    settings = (result.run_config or "").rpartition("-")[0]  # The rules add the shape to it.
    return {
        "name": " ".join(filter(None, [result.variant, result.device, settings])),
        "size": result.size,
    }


def _facts(result: Result) -> dict[str, str]:
    facts = {
        **result.versions,
        "machine": machine_name(result),
        **set_up(result),
        "inputs": _workload(result),
        "peer": result.peer_summary,
        "preset": result.preset and ". ".join([result.preset.name, *result.preset.applied]),
        "emulated CPU": result.emulated_cpu,
        "approximate instructions": ", ".join(result.approximate_instructions),
        **{f"label {name}": value for name, value in result.labels.items()},
        **{flags_title(stage): shlex.join(flags) for stage, flags in result.flags.items()},
    }
    if (check := result.check) and check.max_abs_error is not None:
        against = f" against {check.reference}" if check.reference else ""
        error = "none, exact" if check.exact else f"{check.max_abs_error:.3g}"
        facts["largest error"] = error + against
    return {name: value for name, value in facts.items() if value}


def _layers(names: Sequence[str]) -> list[str]:
    more = len(names) - _MAX_LAYERS
    return [*names[:_MAX_LAYERS], *([f"and {more} more"] if more > 0 else [])]


def _by_layer(result: Result) -> Profile:
    """A library's layers as a profile, with their other figures in place of a kernel's name."""
    rows = []
    for layer in result.layers:
        figures = {
            "cycles (estimate)": layer.estimated_cycles,
            "multiply-accumulates": layer.multiply_accumulates,
        }
        detail = ", ".join(f"{value:,} {name}" for name, value in figures.items() if value)
        rows.append(Kernel(detail, [layer.name], layer.instructions))
    return Profile("count", rows)


def _kernels(result: Result, most: int) -> Json | None:
    if not (profile := _by_layer(result) if result.layers else result.kernel_costs):
        return None
    total = sum(each.cost for each in profile.kernels) or 1
    rows = [
        (
            each.name,
            _layers(each.layers),
            format_value(each.cost, profile.unit),
            round(each.cost / total, 4),
        )
        for each in heapq.nlargest(most, profile.kernels, key=lambda each: each.cost)
    ]
    return {"unit": profile.unit, "rows": rows, "count": len(profile.kernels)}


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


def _speed(result: Result, metrics: Mapping[str, tuple[float, str]]) -> tuple[float, str] | None:
    if not (name := result.speed):
        return None
    order, text = metrics[name]
    if ratio := result.peer_ratio:
        return order, f"{text}, {format_ratio(ratio)} peer"
    return order, f"{text} instr." if result.metrics[name].unit == "count" else text


def _benchmark(
    result: Result, base: Result | None, trends: Sequence[Series], most_kernels: int
) -> Json:
    variant, metrics = None if result.variant == "default" else result.variant, _metrics(result)
    warnings = (
        [f"In the base: {each}" for each in base.warnings if each not in result.warnings]
        if base
        else []
    )
    notes = [result.known_failure, result.reason, result.check and result.check.note, result.note]
    notes.append(result.estimate.caveat if result.estimate else None)
    return {
        "id": result.id,
        "model": result.model,
        "platform": result.platform,
        "name": " ".join(filter(None, [variant, result.run_config])),
        "ok": result.status == "ok",
        "outcome": result.outcome,
        "notes": [*dict.fromkeys(filter(None, notes))],
        "warnings": result.warnings + warnings,
        "metrics": metrics,
        "speed": _speed(result, metrics),
        "speedMetric": result.speed,
        "variant": result.variant,
        "workload": _workload(result),
        "curve": result.size and _curve(result),
        "samples": {"base": _samples(base), "new": _samples(result)},
        "kernels": _kernels(result, most_kernels),
        "trends": [
            msgspec.structs.replace(each, points=each.points[-_MAX_POINTS:]) for each in trends
        ],
        "facts": _facts(result),
        "digests": result.digests,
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
        "moved": [
            (wording.kernel_name(each), _layers(each.layers), wording.movement(each, metric.unit))
            for each in metric.dispatches
        ],
    }


def _harm(benchmark: BenchmarkVerdict) -> tuple[int, float]:
    """Sorts failures before regressions, and then the largest change for the worse first."""
    rank = -ALARMS.index(benchmark.verdict) if benchmark.verdict in ALARMS else -len(ALARMS)
    changes = [
        # A change from nothing has no fraction.
        kind_of(name, each.unit).cost(_FROM_NOTHING if each.change is None else each.change)
        for name, each in benchmark.metrics.items()
        if each.verdict == benchmark.verdict
        and name in JUDGED
        and None not in (each.base, each.new)
    ]
    return rank, max(changes, key=abs, default=-(benchmark.failure == "old"))


def _verdict(benchmark: BenchmarkVerdict, said: Sequence[str]) -> Json:
    return {
        "id": benchmark.id,
        "verdict": benchmark.verdict,
        "reason": benchmark.reason,
        "failure": benchmark.failure and [benchmark.failure, wording.failure_note(benchmark)],
        "harm": _harm(benchmark),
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
    most_kernels = max(_KERNELS_IN_ALL // len(results), _LEAST_KERNELS)
    counts = {
        name for each in results.values() for name, x in each.metrics.items() if x.unit == "count"
    }
    firsts = {"Base": next(iter(base.values()), None), "New": next(iter(results.values()))}
    return {
        "commits": {side: [x.commit, x.dirty] for side, x in firsts.items() if x and x.commit},
        "speeds": SPEEDS,
        "counts": sorted(counts),
        "machines": sorted({name for each in results.values() if (name := machine_name(each))}),
        "benchmarks": [
            _encoded(_benchmark(result, base.get(id_), trends.get(id_, ()), most_kernels))
            for id_, result in results.items()
        ],
        "comparison": comparison and _comparison(comparison),
    }
