"""A comparison for a terminal. Plain lines, since rich's tables take a millisecond a row."""

from collections.abc import Callable, Iterator, Sequence

from rich.style import Style

from iree_bench.compare import wording
from iree_bench.compare.verdicts import ALARMS, BenchmarkVerdict, Comparison, Verdict
from iree_bench.compare.wording import printable

_COLOURS = {**dict.fromkeys(ALARMS, "bold red"), "inconclusive": "yellow", "improved": "green"}


def _coloured(verdict: Verdict) -> str:
    return Style.parse(_COLOURS.get(verdict, "none")).render(verdict)


def _lines(
    benchmark: BenchmarkVerdict, said: Sequence[str], show: Callable[[Verdict], str]
) -> Iterator[str]:
    metrics = wording.notable_metrics(benchmark)
    differences = [line for line in benchmark.differences if line not in said]
    if benchmark.verdict == "unchanged" and not (metrics or differences):
        return
    yield f"\n{show(benchmark.verdict)}: {printable(benchmark.id)}"
    for name, metric in metrics.items():
        base, new, change, interval = wording.cells(metric)
        numbers = f"{printable(name):<22} {base:>13} -> {new:>13} {change:>8}"
        yield f"  {numbers}  {show(metric.verdict)}" + (f" ({interval})" if interval else "")
        for kernel in metric.dispatches:
            yield f"    {wording.movement(kernel, metric.unit):>24}  {wording.kernel_title(kernel)}"
    for note in [*wording.reasons(benchmark), *differences]:
        yield from (f"  {printable(line)}" for line in note.split("\n"))


def render(comparison: Comparison, *, colour: bool = False) -> str:
    shared = wording.shared_differences(comparison.benchmarks)
    lines = [printable(f"Base: {comparison.base}"), printable(f"New:  {comparison.new}")]
    lines += [f"  {printable(line)}" for line in shared]
    for benchmark in comparison.benchmarks:
        lines += _lines(benchmark, shared, _coloured if colour else str)
    if note := wording.interval_note(comparison):
        lines += ["", note]
    return "\n".join([*lines, "", comparison.summary, ""])
