"""Shows what each candidate gave."""

import textwrap
from collections.abc import Iterator, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from iree_bench.compare.wording import printable
from iree_bench.results.units import format_ratio, format_value
from iree_bench.tables.metrics import LATENCY, METRICS, SPEEDS
from iree_bench.tune.space import OBJECTIVES
from iree_bench.tune.trial import Trial

SIZES = ["module_size", "flash"]  # A module's, and a library's.
LEGEND = "* No other candidate is both faster and smaller."


def figure(trial: Trial, default: Trial, metric: str) -> str:
    """Latency is only known as a ratio."""
    value, base = trial.value(metric), default.value(metric)
    if value is None or base is None or not default.result:
        return "-"
    if metric == LATENCY:
        return format_ratio(value)
    ratio = f" ({format_ratio(value / base)})" if base else ""
    return format_value(value, default.result.metrics[metric].unit) + ratio


def progress(trial: Trial, default: Trial, objective: str) -> str:
    if trial.duplicate_of:
        return f"{trial.candidate}: the same module as {trial.duplicate_of.candidate}"
    outcome = figure(trial, default, objective) if trial.has_passed else "failed"
    return f"{trial.candidate}: {outcome}{', which breaks a budget' if trial.overrun else ''}"


def frontier(trials: Sequence[Trial], metrics: Sequence[str]) -> list[Trial]:
    """The trials that no other beats in one metric without being worse in another."""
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
    """It has a row for each different module that passed. The default is the first trial."""
    default = trials[0]
    passed = [trial for trial in trials if trial.has_passed and not trial.duplicate_of]
    metrics = [metric for metric in OBJECTIVES if default.value(metric) is not None]
    is_speed = objective in SPEEDS or METRICS[objective].is_estimate
    compared = {objective, *SPEEDS, *(SIZES if is_speed else [])}
    unbeaten = frontier(passed, [each for each in metrics if each in compared])
    shown = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for metric in metrics:
        shown.add_column(METRICS[metric].label, justify="right")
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
    for trial in trials:
        if trial.overrun and not trial.duplicate_of:
            yield f"breaks a budget: {trial.candidate}\n{textwrap.indent(trial.overrun, '  ')}"
    if trials[0].result and trials[0].result.estimate:
        yield trials[0].result.estimate.caveat
    duplicates = sum(trial.has_passed and trial.duplicate_of is not None for trial in trials)
    yield (
        f"{len(trials)} tried: {len(trials) - len(failed) - duplicates} measured,"
        f" {duplicates} the same as another, {len(failed)} failed."
    )
