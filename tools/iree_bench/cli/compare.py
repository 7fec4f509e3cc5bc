"""Judge new results against a base. Exits with 1 if any regressed, failed or is missing."""

import argparse
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from rich.console import Console

from iree_bench.base.errors import say
from iree_bench.base.files import format_json
from iree_bench.bazel.client import Bazel
from iree_bench.cli import argument_types
from iree_bench.cli.output import check_not_an_input, emit
from iree_bench.compare import judging, markdown, text
from iree_bench.compare.reading import read_run
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.verdicts import Comparison
from iree_bench.results.schema import Result


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    formats = ["text", "markdown", "json"]
    parser.add_argument("--format", choices=formats, default="text", help="Defaults to text.")
    parser.add_argument(
        "--report_url",
        type=argument_types.web_address,
        metavar="URL",
        help="Where the HTML report will be. The Markdown then links each benchmark to it.",
    )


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
    add_format_arguments(parser)
    add_threshold_argument(parser)
    add_fail_on_argument(parser)


def warn_of_unused(thresholds: Thresholds, comparison: Comparison) -> None:
    for pattern in thresholds.unused_patterns([each.id for each in comparison.benchmarks]):
        say(f"Warning: no id matches the threshold's pattern {pattern!r}.")


def show(found: Comparison, arguments: argparse.Namespace, output: Path | None) -> None:
    """Prints or writes a comparison, as the arguments of add_format_arguments ask."""
    console = Console()
    colour = bool(not output and console.color_system and not console.no_color)
    formats: dict[str, Callable[[], str]] = {
        "text": lambda: text.render(found, colour=colour),
        "markdown": lambda: markdown.render(found, arguments.report_url),
        "json": lambda: format_json(found).decode(),
    }
    emit(formats[arguments.format](), output)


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
    warn_of_unused(thresholds, comparison)
    show(comparison, arguments, arguments.output)
    if any(not (each.id in base and base[each.id].profile) for each in comparison.changed_in_speed):
        say("To see which layers changed, make both files with `bench run --profile`.")
    return exit_code(comparison, new, arguments.fail_on)
