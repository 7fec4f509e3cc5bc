"""Results in other tools' formats."""

import collections
import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping

from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.base.files import format_json
from iree_bench.history.store import ANY_MACHINE, Entry
from iree_bench.results.merging import by_id
from iree_bench.results.schema import Result, format_results

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CSV_COLUMNS = ["commit", "committed_at", "machine", "id", "model", "platform", "status"]


def _as_text(cell: str) -> str:
    """Quotes a cell that a spreadsheet would take for a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def _csv(entries: Iterable[Entry]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*_CSV_COLUMNS, "metric", "unit", "value", "compiler"])
    for machine, result, _ in entries:
        when = result.committed_at.isoformat() if result.committed_at else ""
        cells = result.commit or "", when, machine, result.id, result.model, result.platform
        start = [*map(_as_text, cells), result.status]
        compiler = _as_text(result.versions.get("compiler", ""))
        if not result.metrics:
            writer.writerow([*start, "", "", "", compiler])
        for name, metric in result.metrics.items():
            for sample in metric.samples:
                writer.writerow([*start, _as_text(name), metric.unit, sample, compiler])
    return text.getvalue()


def _of_one_machine(entries: Iterable[Entry]) -> list[Result]:
    """Refuses several machines' or compilers' results, for formats that can't tell them apart."""
    entries = list(entries)
    machines = sorted({each.machine for each in entries} - {ANY_MACHINE})
    if len(machines) > 1:
        raise UserError(
            f"This format holds one machine's results, and these are of {len(machines)}.",
            f"Give --machine one of: {listing(map(repr, machines))}.",
        )
    compilers: dict[str, set[str]] = collections.defaultdict(set)
    for _, result, _ in entries:
        compilers[result.id] |= {*filter(None, [result.versions.get("compiler")])}
    for id_, names in compilers.items():
        if len(names) > 1:
            raise UserError(
                f"This format holds one compiler's results, and {shorten(id_)} has {len(names)}.",
                f"Give --compiler a part of one of: {listing(sorted(names))}.",
            )
    return [each.result for each in entries]


def _google_rows(family: int, result: Result) -> Iterator[dict[str, object]]:
    latency = result.latency
    # The format needs a time, and an emulator's is none.
    samples = latency.samples if latency else [0]
    counters = {name: each.median for name, each in result.metrics.items() if each is not latency}
    states: Mapping[str, dict[str, object]] = {
        "ok": {} if latency else {"label": "not timed"},
        "failed": {"error_occurred": True, "error_message": result.reason or ""},
        "skipped": {"skipped": True, "skip_message": result.reason or ""},
    }
    for index, sample in enumerate(samples):
        yield counters | states[result.status] | {
            "name": result.id,
            "family_index": family,
            "per_family_instance_index": 0,
            "run_name": result.id,
            "run_type": "iteration",
            "repetitions": len(samples),
            "repetition_index": index,
            "threads": 1,
            "iterations": 1,
            "real_time": sample,
            "cpu_time": sample,
            "time_unit": "ns",
        }  # fmt: skip


def _google_benchmark(entries: Iterable[Entry]) -> str:
    results = [*by_id(_of_one_machine(entries)).values()]
    context: dict[str, object] = {"executable": "iree-benchmark-module"}
    for result in results:
        if result.commit and result.committed_at:
            context |= {"commit": result.commit, "date": result.committed_at}
        if result.machine:
            context |= {"host_name": result.machine.cpu, "num_cpus": result.machine.cores}
    rows = [row for family, result in enumerate(results) for row in _google_rows(family, result)]
    return format_json({"context": context, "benchmarks": rows}).decode()


def _bencher(entries: Iterable[Entry]) -> str:
    benchmarks: dict[str, dict[str, dict[str, float]]] = {}
    for result in by_id(_of_one_machine(entries)).values():
        for name, metric in result.metrics.items():
            measure = {"value": metric.median}
            if len(metric.samples) > 1:
                measure["lower_value"], measure["upper_value"] = metric.quartiles
            benchmarks.setdefault(result.id, {})[name.replace("_", "-")] = measure
    return format_json(benchmarks).decode()


def _results(entries: Iterable[Entry]) -> str:
    return format_results(_of_one_machine(entries))


FORMATS: dict[str, Callable[[Iterable[Entry]], str]] = {
    "csv": _csv,
    "google-benchmark": _google_benchmark,
    "bencher": _bencher,
    "results": _results,
}
