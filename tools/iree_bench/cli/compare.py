"""Judge new results against a base. Exits with 1 if any regressed, failed or is missing."""

import argparse
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from rich.console import Console

from iree_bench.base.errors import say
from iree_bench.base.files import format_json
from iree_bench.bazel.client import Bazel
from iree_bench.cli.output import check_not_an_input, emit
from iree_bench.compare import judging, markdown, text
from iree_bench.compare.reading import read_run
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.verdicts import Comparison
from iree_bench.results.schema import Result

_FORMATS: dict[str, Callable[[Comparison], str]] = {
    "text": text.render,
    "markdown": markdown.render,
    "json": lambda comparison: format_json(comparison).decode(),
}


def add_format_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=_FORMATS, default="text", help="Defaults to text.")


def add_fail_on_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail_on",
        action="append",
        default=[],
        choices=["inconclusive"],
        help="Also exit with 1 if any benchmark has this verdict.",
    )


def add_threshold_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threshold",
        action="append",
        default=[],
        metavar="[PATTERN:]METRIC=N%",
        help="The least change that counts, for ids that match. The last match wins.",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", type=Path, help="The result file to compare with.")
    parser.add_argument("new", type=Path, help="The result file to judge.")
    parser.add_argument("--output", type=Path, metavar="FILE", help="Defaults to stdout.")
    add_format_argument(parser)
    add_threshold_argument(parser)
    add_fail_on_argument(parser)


def warn_of_unused(thresholds: Thresholds, comparison: Comparison) -> None:
    for pattern in thresholds.unused_patterns([each.id for each in comparison.benchmarks]):
        say(f"Warning: no id matches the threshold's pattern {pattern!r}.")


def show(found: Comparison, thresholds: Thresholds, format_: str, output: Path | None) -> None:
    """Prints or writes a comparison."""
    warn_of_unused(thresholds, found)
    console = Console()
    colour = format_ == "text" and not output and console.color_system and not console.no_color
    emit(text.render(found, colour=True) if colour else _FORMATS[format_](found), output)


def exit_code(found: Comparison, new: Mapping[str, Result], fail_on: Collection[str]) -> int:
    if all(result.status == "skipped" for result in new.values()):
        say("Every benchmark of the new side was skipped, so nothing was compared.")
        return 1
    return int(found.has_alarm or any(each.verdict in fail_on for each in found.benchmarks))


def main(arguments: argparse.Namespace, _bazel: Bazel) -> int:
    thresholds = Thresholds(arguments.threshold)
    check_not_an_input(arguments.output, [arguments.base, arguments.new])
    base, new = read_run([arguments.base]), read_run([arguments.new])
    comparison = judging.compare(base, new, thresholds)
    show(comparison, thresholds, arguments.format, arguments.output)
    return exit_code(comparison, new, arguments.fail_on)
