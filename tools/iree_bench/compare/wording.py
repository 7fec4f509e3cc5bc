"""What the text, the Markdown and the HTML say alike."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from iree_bench.compare.verdicts import BenchmarkVerdict, Comparison, MetricVerdict, Moved
from iree_bench.results.units import format_change, format_value
from iree_bench.tables.metrics import Unit, kind_of

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_BENCH = ["bazel", "run", "@rules_iree_bench//tools:bench", "--"]
_LONGEST_LAYER = 70
_FAILURES = {
    "new": "This failure is new.",
    "different": "The base failed too, but in another way.",
    "old": "The base failed in the same way.",
}


class Cells(NamedTuple):
    base: str
    new: str
    change: str
    interval: str


def printable(text: str) -> str:
    """The text on one line, without any character that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def bench_command(name: str, arguments: Sequence[str], bazel_flags: Sequence[str] = ()) -> str:
    """A command that works as it stands, in any workspace."""
    ending = ["--", *bazel_flags] if bazel_flags else []
    return shlex.join([*_BENCH, name, *arguments, *ending])


def cells(metric: MetricVerdict) -> Cells:
    return Cells(
        "-" if metric.base is None else format_value(metric.base, metric.unit),
        "-" if metric.new is None else format_value(metric.new, metric.unit),
        "" if metric.change is None else format_change(metric.change),
        " to ".join(map(format_change, metric.interval or ())),
    )


def movement(kernel: Moved, unit: Unit) -> str:
    amount = "+-"[kernel.new < kernel.base] + format_value(abs(kernel.new - kernel.base), unit)
    if kernel.base and kernel.new:
        return f"{amount} ({format_change(kernel.new / kernel.base - 1)})"
    return f"{amount} ({'new' if kernel.new else 'gone'})"


def layers_in_brief(layers: Sequence[str]) -> str:
    """TFLite joins the names of fused operations, so one name can be very long."""
    if not layers:
        return ""
    first = printable(layers[0])
    first = first if len(first) <= _LONGEST_LAYER else first[: _LONGEST_LAYER - 3] + "..."
    return f"{first} and {len(layers) - 1} more" if layers[1:] else first


def kernel_name(kernel: Moved) -> str:
    return f"{kernel.base_name} -> {kernel.name}" if kernel.base_name else kernel.name


def kernel_title(kernel: Moved) -> str:
    name = printable(kernel_name(kernel))
    return f"{layers_in_brief(kernel.layers)} ({name})" if kernel.layers else name


def failure_note(benchmark: BenchmarkVerdict) -> str | None:
    return benchmark.failure and _FAILURES[benchmark.failure]


def _is_one_sided(benchmark: BenchmarkVerdict) -> bool:
    return all(None in (metric.base, metric.new) for metric in benchmark.metrics.values())


def notable_metrics(benchmark: BenchmarkVerdict) -> dict[str, MetricVerdict]:
    """The metrics worth showing. Equal counts and untested, unchanged times are left out."""
    if _is_one_sided(benchmark):
        return {}
    return {
        name: metric
        for name, metric in benchmark.metrics.items()
        if metric.verdict != "unchanged"
        or metric.interval
        or (kind_of(name, metric.unit).is_exact and metric.base != metric.new)
    }


def shared_differences(benchmarks: Sequence[BenchmarkVerdict]) -> list[str]:
    """The differences that every benchmark has, which need saying only once."""
    compared = [each.differences for each in benchmarks if not _is_one_sided(each)] or [[]]
    shared = set(compared[0]).intersection(*compared)
    return [line for line in compared[0] if line in shared]


def reasons(benchmark: BenchmarkVerdict) -> list[str]:
    """The reasons of a benchmark and of its metrics, each listed once."""
    found = [failure_note(benchmark), benchmark.reason]
    found += [metric.reason for metric in benchmark.metrics.values()]
    return [*dict.fromkeys(filter(None, found))]


def interval_note(comparison: Comparison) -> str:
    """How far the intervals can be trusted, if there are any."""
    if not any(m.interval for each in comparison.benchmarks for m in each.metrics.values()):
        return ""
    if comparison.paired:
        return f"The intervals hold all at once with {comparison.confidence:.0%} confidence."
    return (
        "These are two separate runs. An interval covers only the noise within each run, and a"
        " machine can drift by more than that between runs. Confirm a latency with bench ab."
    )
