"""Build benchmarks two ways, time them in turns, and say whether the change made them slower."""

import argparse
from pathlib import Path

from iree_bench.ab import paired
from iree_bench.ab.workflow import compare_sides
from iree_bench.base.errors import say
from iree_bench.bazel.client import Bazel
from iree_bench.cli import argument_types, compare, run, side_arguments
from iree_bench.cli.output import check_writable, emit
from iree_bench.compare import markdown
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.wording import bench_command
from iree_bench.report import page
from iree_bench.results.schema import format_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", help="Bazel target patterns.")
    side_arguments.add(parser)
    parser.add_argument(
        "--budget",
        type=argument_types.seconds,
        metavar="SECONDS",
        help=f"The time for all samples. Defaults to {paired.SECONDS_EACH} s for each benchmark.",
    )
    parser.add_argument(
        "--time_identical",
        action="store_true",
        help="Time and judge identical builds too, to see this machine's noise.",
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FOLDER",
        help="Also write base.json, new.json, comparison.md and report.html in this folder.",
    )
    compare.add_format_arguments(parser)
    compare.add_threshold_argument(parser)
    compare.add_fail_on_argument(parser)


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    thresholds, shortcut = Thresholds(arguments.threshold), not arguments.time_identical
    choices = side_arguments.choices(arguments, bazel)
    if arguments.output:
        check_writable(arguments.output / "report.html")
    limits = thresholds, arguments.budget, shortcut
    base, new, comparison = compare_sides(bazel, arguments.targets, choices, *limits)
    if folder := arguments.output:
        for name, side in zip(side_arguments.SIDES, (base, new), strict=True):
            emit(format_results([*side.results.values()]), folder / f"{name}.json")
        emit(markdown.render(comparison, arguments.report_url), folder / "comparison.md")
        emit(page.render(new.results, base.results, comparison), folder / "report.html")
    compare.warn_of_unused(thresholds, comparison)
    compare.show(comparison, arguments, None)
    for changed in comparison.changed_in_speed[:1]:
        command = bench_command(
            "diff", [str(changed.target), *side_arguments.words(arguments)], bazel.flags
        )
        say(f"\nTo see a kernel on both sides:\n  {command}")
    code = compare.exit_code(comparison, new.results, arguments.fail_on)
    return code or int(run.report_named_skips(arguments.targets, new.results.values()))
