"""Shows results in a terminal."""

import collections
import textwrap
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Result
from iree_bench.results.units import format_ratio, format_value
from iree_bench.tables.metrics import METRICS

_NAMES = {"Model": "model", "Platform": "platform", "Variant": "variant", "Run": "run_config"}
_METRICS = {row.label: row.name for row in METRICS.values() if row.is_column}
_PEER_HEADINGS = ("Peer", "Its latency", "IREE / peer")
_STYLES = {
    "compiled": "none",
    "verified": "green",
    "cross-checked": "green",
    "failed": "bold red",
    "skipped": "dim",
}


def _cell(metric: Metric | None) -> str:
    if metric is None:
        return "-"
    text = format_value(metric.median, metric.unit)
    if len(metric.samples) > 1 and metric.median:
        lower, upper = metric.quartiles
        text += f" ±{(upper - lower) / 2 / metric.median:.0%}"
    return text


def _check_cell(result: Result) -> str:
    is_exact = result.outcome == "verified" and result.check and result.check.exact
    return "verified, exact" if is_exact else result.outcome


def _peer_cells(result: Result) -> Sequence[str]:
    if not (result.peer and (ratio := result.peer_ratio)):
        return ["-"] * len(_PEER_HEADINGS)
    return [result.peer.name, _cell(result.peer.latency), format_ratio(ratio)]


def _table(results: Sequence[Result]) -> Table:
    names = dict(_NAMES)
    if all(result.variant == "default" for result in results):
        del names["Variant"]
    table = Table(*names, "Check", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    metrics = {h: name for h, name in _METRICS.items() if any(name in r.metrics for r in results)}
    for heading in metrics:
        table.add_column(heading, justify="right")
    has_peers = any(result.peer for result in results)
    for heading in _PEER_HEADINGS if has_peers else ():
        table.add_column(heading, justify="right")
    for result in results:
        # As Text, since rich would read brackets in a plain string as markup.
        table.add_row(
            *(Text(getattr(result, field) or "") for field in names.values()),
            Text(_check_cell(result), _STYLES.get(result.outcome, "yellow")),
            *(Text(_cell(result.metrics.get(name))) for name in metrics.values()),
            *map(Text, _peer_cells(result) if has_peers else ()),
        )
    return table


def _notes(results: Sequence[Result]) -> Iterator[str]:
    """What the table has no room for. Benchmarks that share a note are listed together."""
    targets_by_note: dict[tuple[str, str], list[str]] = collections.defaultdict(list)
    targets_by_id: dict[str, set[str]] = collections.defaultdict(set)
    for result in results:
        target = result.target or result.id
        targets_by_id[result.id].add(target)
        check_note = result.check.note if result.check else None
        main_note = result.known_failure or result.reason or check_note
        for note in filter(None, [main_note, result.note, result.approximation_note]):
            targets_by_note[result.outcome, note].append(target)
        if result.peer and (advantage := result.peer.advantage):
            note = f"{advantage}. `bench doctor` names the platform that best fits this machine."
            targets_by_note["peer", note].append(target)
        if result.estimate:
            targets_by_note["estimate", result.estimate.caveat].append(target)
        for warning in result.warnings:
            targets_by_note["warning", warning].append(target)
    for id_, targets in targets_by_id.items():
        if len(targets) > 1:
            note = f"They share the id {id_}. Set variant or run_config to tell them apart."
            targets_by_note["same id", note] = sorted(targets)
    for (outcome, note), listed in targets_by_note.items():
        headings = [f"{outcome}: {target}" for target in listed]
        yield "\n".join([*headings, textwrap.indent(note, "  ")])


def print_whole(table: Table, paragraphs: Sequence[str]) -> None:
    console = Console(highlight=False)
    # Wider than the terminal if need be: a long line is better than a number cut short.
    needed = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.width = max(console.width, needed)
    console.print(table)
    for paragraph in paragraphs:
        console.print(Text(f"\n{paragraph}"), soft_wrap=True)


def show(results: Sequence[Result]) -> None:
    counts = collections.Counter(result.outcome for result in results)
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    print_whole(_table(results), [*_notes(results), summary])
