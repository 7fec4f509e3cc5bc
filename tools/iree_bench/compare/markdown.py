"""A comparison in GitHub's Markdown, worst first, so that cutting it short loses least."""

import itertools
import re
from collections.abc import Iterator, Sequence

from iree_bench.compare import wording
from iree_bench.compare.verdicts import ALARMS, BenchmarkVerdict, Comparison

_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#:!]")
_BACKTICKS = re.compile("`+")
_TABLE = [
    "| Benchmark | Metric | Base | New | Change | Interval | Verdict | Notes |",
    "|---|---|--:|--:|--:|---|---|---|",
]


def _code(text: str) -> str:
    """A name as code, for a table. GitHub neither links nor notifies from inside code."""
    fence = "`" * (max(map(len, _BACKTICKS.findall(text)), default=0) + 1)
    inside = wording.printable(text).replace("|", r"\|")
    return f"{fence} {inside} {fence}"


def _prose(text: str) -> str:
    lines = [_MARKUP.sub(r"\\\g<0>", wording.printable(line)) for line in text.split("\n")]
    # No escape stops a mention, but a comment does.
    return "<br>".join(lines).replace("@", "@<!-- -->")


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _rows(benchmark: BenchmarkVerdict, said: Sequence[str]) -> Iterator[str]:
    name = _code(benchmark.id)
    notes = [_prose(benchmark.reason)] if benchmark.reason else []
    notes += [_code(line) for line in benchmark.differences if line not in said]
    metrics = wording.notable_metrics(benchmark)
    if not metrics and (notes or benchmark.verdict != "unchanged"):
        yield _row(name, *[""] * 5, benchmark.verdict, "<br>".join(notes))
    for metric_name, metric in metrics.items():
        verdict = f"**{metric.verdict}**" if metric.verdict in ALARMS else metric.verdict
        notes += [_prose(metric.reason)] if metric.reason else []
        notes += [f"{wording.movement(each)} {_code(each.name)}" for each in metric.dispatches]
        yield _row(name, _code(metric_name), *wording.cells(metric), verdict, "<br>".join(notes))
        name, notes = "", []


def render(comparison: Comparison) -> str:
    shared = wording.shared_differences(comparison.benchmarks)
    lines = [f"## Benchmarks: {comparison.summary}", ""]
    lines += [f"- Base: {_prose(comparison.base)}", f"- New: {_prose(comparison.new)}"]
    lines += [f"- Throughout, {_prose(line)}" for line in shared]
    if note := wording.interval_note(comparison):
        lines += ["", note]
    for verdict, group in itertools.groupby(comparison.benchmarks, lambda each: each.verdict):
        rows = [row for benchmark in group for row in _rows(benchmark, shared)]
        if not rows:
            continue
        if verdict in (*ALARMS, "improved"):
            lines += ["", f"### {verdict.capitalize()}", "", *_TABLE, *rows]
        else:
            summary = f"<details><summary>{verdict.capitalize()}</summary>"
            lines += ["", summary, "", *_TABLE, *rows, "", "</details>"]
    return "\n".join([*lines, ""])
