"""bench compare"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from rich.console import Console

from iree_bench.cli.bazel import Bazel
from iree_bench.cli.paths import check_not_an_input, emit
from iree_bench.compare import judging, markdown, text
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.verdicts import Comparison
from iree_bench.files import format_json
from iree_bench.results.merging import read_run

HELP = "Judge new results against a base. Exits with 1 if any regressed, failed or is missing."


_FORMATS: dict[str, Callable[[Comparison], str]] = {
    "text": text.render,
    "markdown": markdown.render,
    "json": lambda comparison: format_json(comparison).decode(),
}


def add_format_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=_FORMATS, default="text")


def add_threshold_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threshold",
        action="append",
        default=[],
        metavar="[PATTERN:]METRIC=N%",
        help="The least change that counts, for ids that match. The last that matches wins.",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", type=Path, help="A result file.")
    parser.add_argument("new", type=Path, help="Another.")
    parser.add_argument("--output", type=Path, metavar="FILE", help="In place of stdout.")
    add_format_argument(parser)
    add_threshold_argument(parser)


def rendered(comparison: Comparison, format_: str, *, to_stdout: bool) -> str:
    console = Console()
    if format_ == "text" and to_stdout and console.color_system and not console.no_color:
        return text.render(comparison, colour=True)
    return _FORMATS[format_](comparison)


def warn_of_unused(thresholds: Thresholds, comparison: Comparison) -> None:
    for pattern in thresholds.unused_patterns([each.id for each in comparison.benchmarks]):
        print(f"Warning: no id matches the threshold's pattern {pattern!r}.", file=sys.stderr)


def main(arguments: argparse.Namespace, _bazel: Bazel) -> int:
    thresholds = Thresholds(arguments.threshold)
    check_not_an_input(arguments.output, [arguments.base, arguments.new])
    comparison = judging.compare(read_run([arguments.base]), read_run([arguments.new]), thresholds)
    warn_of_unused(thresholds, comparison)
    emit(rendered(comparison, arguments.format, to_stdout=not arguments.output), arguments.output)
    return int(comparison.has_alarm)
