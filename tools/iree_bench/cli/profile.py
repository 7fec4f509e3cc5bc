"""Shows a profiled module's costliest kernels, or a library's layers, in a terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from iree_bench.cli.table import print_whole
from iree_bench.compare.wording import layers_in_brief, printable
from iree_bench.results.schema import Result
from iree_bench.results.units import format_value
from iree_bench.tables.metrics import METRICS

_MOST_KERNELS = 10


def _show_layers(result: Result) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    cycles = [METRICS["estimated_cycles"].label] if result.estimate else []
    for heading in "Instructions", "Share", *cycles, "Multiply-accumulates":
        table.add_column(heading, justify="right")
    table.add_column("Layer")
    total = sum(layer.instructions for layer in result.layers) or 1
    for layer in result.layers:
        numbers = [layer.instructions, layer.estimated_cycles, layer.multiply_accumulates]
        first, *rest = (format_value(each, "count") for each in numbers if each is not None)
        share = f"{layer.instructions / total:.1%}"
        table.add_row(*map(Text, [first, share, *rest, layers_in_brief([layer.name])]))
    print(f"\n{printable(result.id)}: each layer, in one inference")
    print_whole(table, [])


def show(result: Result) -> None:
    if not result.profile:
        return
    if result.layers:
        _show_layers(result)
        return
    unit, kernels = result.profile.unit, result.profile.kernels
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    others = {METRICS[x]: parts for x, parts in result.kernel_metrics.items() if x in METRICS}
    for heading in "Time" if unit == "ns" else "Instructions", "Share", *(x.label for x in others):
        table.add_column(heading, justify="right")
    for heading in "Layers", "Kernel":
        table.add_column(heading)
    total = sum(kernel.cost for kernel in kernels) or 1
    for kernel in kernels[:_MOST_KERNELS]:
        cost, share = format_value(kernel.cost, unit), f"{kernel.cost / total:.1%}"
        more = [format_value(parts.get(kernel.name, 0), x.unit) for x, parts in others.items()]
        layers = layers_in_brief(kernel.layers) or "-"
        table.add_row(*map(Text, [cost, share, *more, layers, kernel.name]))
    print(f"\n{printable(result.id)}: the costliest of {len(kernels)} kernels, in one inference")
    print_whole(table, [])
