"""A comparison in GitHub's Markdown, worst first, so that cutting it short loses least."""

import itertools
import re
import urllib.parse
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


def _link(text: str, report_url: str | None, **state: str) -> str:
    """The report keeps what it shows in its URL's fragment."""
    if not report_url:
        return text
    page = urllib.parse.quote(urllib.parse.urldefrag(report_url).url, safe="%/:?=&@+,;")
    fragment = f"#{urllib.parse.urlencode(state, safe='/')}" if state else ""
    return f"[{text}]({(page + fragment).replace('&', '&amp;')})"


def _rows(benchmark: BenchmarkVerdict, said: Sequence[str], report: str | None) -> Iterator[str]:
    name = _link(_code(benchmark.id), report, id=benchmark.id)
    notes = [_prose(each) for each in (wording.failure_note(benchmark), benchmark.reason) if each]
    notes += [_code(line) for line in benchmark.differences if line not in said]
    metrics = wording.notable_metrics(benchmark)
    if not metrics and (notes or benchmark.verdict != "unchanged"):
        yield _row(name, *[""] * 5, benchmark.verdict, "<br>".join(notes))
    for metric_name, metric in metrics.items():
        verdict = f"**{metric.verdict}**" if metric.verdict in ALARMS else metric.verdict
        notes += [_prose(metric.reason)] if metric.reason else []
        for kernel in metric.dispatches:
            notes += [
                f"{wording.movement(kernel, metric.unit)} {_code(wording.kernel_title(kernel))}"
            ]
        title = _link(_code(metric_name), report, id=benchmark.id, metric=metric_name)
        yield _row(name, title, *wording.cells(metric), verdict, "<br>".join(notes))
        name, notes = "", []


def render(comparison: Comparison, report_url: str | None = None) -> str:
    shared = wording.shared_differences(comparison.benchmarks)
    lines = [f"## Benchmarks: {comparison.summary}", ""]
    lines += [f"- Base: {_prose(comparison.base)}", f"- New: {_prose(comparison.new)}"]
    lines += [f"- Throughout, {_prose(line)}" for line in shared]
    if report_url:
        lines += ["", _link("Open the report", report_url)]
    if note := wording.interval_note(comparison):
        lines += ["", note]
    for verdict, group in itertools.groupby(comparison.benchmarks, lambda each: each.verdict):
        rows = [row for benchmark in group for row in _rows(benchmark, shared, report_url)]
        if not rows:
            continue
        if verdict in (*ALARMS, "improved"):
            lines += ["", f"### {verdict.capitalize()}", "", *_TABLE, *rows]
        else:
            summary = f"<details><summary>{verdict.capitalize()}</summary>"
            lines += ["", summary, "", *_TABLE, *rows, "", "</details>"]
    return "\n".join([*lines, ""])
