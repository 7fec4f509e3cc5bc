"""Shows what each candidate gave."""

import textwrap
from collections.abc import Iterator, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from iree_bench.compare.wording import printable
from iree_bench.results.units import format_ratio, format_value
from iree_bench.tune.trial import Trial

_HEADINGS = {
    "latency": "Latency",
    "kernel_instructions": "Instructions",
    "module_size": "Module",
    "peak_memory": "Peak memory",
}
_SPEEDS = ("latency", "kernel_instructions")
LEGEND = "* No other is both faster and smaller."


def figure(trial: Trial, default: Trial, metric: str) -> str:
    """Latency is only known as a ratio."""
    value, base = trial.value(metric), default.value(metric)
    if value is None or base is None or not default.result:
        return "-"
    if metric == "latency":
        return format_ratio(value)
    ratio = f" ({format_ratio(value / base)})" if base else ""
    return format_value(value, default.result.metrics[metric].unit) + ratio


def progress(trial: Trial, default: Trial, objective: str) -> str:
    if trial.twin:
        return f"{trial.candidate}: the same module as {trial.twin.candidate}"
    outcome = figure(trial, default, objective) if trial.has_passed else "failed"
    return f"{trial.candidate}: {outcome}"


def frontier(trials: Sequence[Trial], metrics: Sequence[str]) -> list[Trial]:
    """Those that no other betters in one metric without being worse in another."""
    points = {trial: [trial.cost(each) for each in metrics] for trial in trials}
    return [
        trial
        for trial, own in points.items()
        if not any(
            other != own and all(a <= b for a, b in zip(other, own, strict=True))
            for other in points.values()
        )
    ]


def table(trials: Sequence[Trial], objective: str) -> Table:
    """Of each different module that passed. The default is the first trial."""
    default = trials[0]
    passed = [trial for trial in trials if trial.has_passed and not trial.twin]
    metrics = [metric for metric in _HEADINGS if default.value(metric) is not None]
    size = "peak_memory" if objective == "peak_memory" else "module_size"
    unbeaten = frontier(passed, [each for each in metrics if each in (*_SPEEDS, size)])
    shown = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for metric in metrics:
        shown.add_column(_HEADINGS[metric], justify="right")
    shown.add_column("Candidate")
    for trial in sorted(passed, key=lambda trial: trial.cost(objective)):
        figures = (figure(trial, default, metric) for metric in metrics)
        mark = "*" if trial in unbeaten else ""
        shown.add_row(*map(Text, [mark, *figures, str(trial.candidate)]))
    return shown


def notes(trials: Sequence[Trial]) -> Iterator[str]:
    failed = [trial for trial in trials if not trial.has_passed]
    for trial in failed:
        cause = str(trial.measured.failure).splitlines()
        # Its first line says what went wrong, and the indented ones quote the tool.
        lines = [cause[0], *(line for line in cause[1:2] if line.startswith(" "))]
        reason = textwrap.indent("\n".join(map(printable, lines)), "  ")
        yield f"failed: {trial.candidate}\n{reason}"
    twins = sum(trial.has_passed and trial.twin is not None for trial in trials)
    yield (
        f"{len(trials)} tried: {len(trials) - len(failed) - twins} measured,"
        f" {twins} the same as another, {len(failed)} failed."
    )
