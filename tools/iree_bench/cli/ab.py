"""Build benchmarks two ways, time them in turns, and say whether the change made them slower."""

import argparse
from pathlib import Path

from iree_bench.ab import paired
from iree_bench.ab.sides import Choice
from iree_bench.ab.workflow import compare_sides
from iree_bench.bazel.client import Bazel
from iree_bench.cli import argument_types, compare
from iree_bench.cli.output import check_writable, emit
from iree_bench.compare import markdown
from iree_bench.compare.thresholds import Thresholds
from iree_bench.report import page
from iree_bench.results.schema import format_results
from iree_bench.tables.presets import NO_PRESET, PRESETS

_SIDES, _KEYS = ("base", "new"), ("flags", "compiler", "revision", "preset")


def _add_side(parser: argparse.ArgumentParser, name: str) -> None:
    group = parser.add_argument_group(f"The {name} side", "By default, it is your work tree.")
    group.add_argument(
        f"--{name}_flags",
        action="append",
        default=[],
        metavar="FLAGS",
        help="More iree-compile flags for every module. Write it with `=`.",
    )
    group.add_argument(
        f"--{name}_compiler",
        metavar="COMPILER",
        help="A release such as 3.13, the folder of a build of IREE, or an iree_toolchain's label.",
    )
    group.add_argument(
        f"--{name}_preset",
        choices=[*PRESETS, NO_PRESET],
        help="The preset of every module, in place of its own.",
    )
    group.add_argument(f"--{name}_revision", metavar="REVISION", help="A git revision.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", help="Bazel target patterns.")
    for name in _SIDES:
        _add_side(parser, name)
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
    compare.add_format_argument(parser)
    compare.add_threshold_argument(parser)
    compare.add_fail_on_argument(parser)


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    thresholds, shortcut = Thresholds(arguments.threshold), not arguments.time_identical
    choices = [
        Choice.of(name, bazel, *(vars(arguments)[f"{name}_{key}"] for key in _KEYS))
        for name in _SIDES
    ]
    if arguments.output:
        check_writable(arguments.output / "report.html")
    limits = thresholds, arguments.budget, shortcut
    base, new, comparison = compare_sides(bazel, arguments.targets, choices, *limits)
    if folder := arguments.output:
        for name, side in zip(_SIDES, (base, new), strict=True):
            emit(format_results([*side.results.values()]), folder / f"{name}.json")
        emit(markdown.render(comparison), folder / "comparison.md")
        emit(page.render(new.results, base.results, comparison), folder / "report.html")
    compare.show(comparison, thresholds, arguments.format, None)
    return compare.exit_code(comparison, new.results, arguments.fail_on)
