"""Write results as one self-contained HTML page."""

import argparse
from pathlib import Path

from iree_bench.bazel.client import Bazel
from iree_bench.cli.compare import add_threshold_argument, warn_of_unused
from iree_bench.cli.history import add_axis_argument
from iree_bench.cli.output import check_not_an_input, emit
from iree_bench.compare import judging
from iree_bench.compare.reading import read_run
from iree_bench.compare.thresholds import Thresholds
from iree_bench.history import store
from iree_bench.history.series import all_series
from iree_bench.report import page


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, help="The result files of one commit.")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help="The page.")
    parser.add_argument(
        "--base",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="Results to compare them with.",
    )
    parser.add_argument(
        "--history", type=Path, metavar="STORE", help="A history store, to show trends."
    )
    add_axis_argument(parser)
    add_threshold_argument(parser)


def main(arguments: argparse.Namespace, _bazel: Bazel) -> int:
    thresholds = Thresholds(arguments.threshold)
    check_not_an_input(arguments.output, [*arguments.files, *arguments.base, arguments.history])
    results = read_run(arguments.files)
    base = read_run(arguments.base) if arguments.base else {}
    comparison = judging.compare(base, results, thresholds) if base else None
    if comparison:
        warn_of_unused(thresholds, comparison)
    trends = {}
    if arguments.history:
        with store.reading(arguments.history) as history:
            trends = {id_: all_series(history, id_, thresholds, arguments.along) for id_ in results}
    emit(page.render(results, base, comparison, trends), arguments.output)
    return 0
