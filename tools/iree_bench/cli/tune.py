"""Search for the flags and rewrites that give the fastest or smallest correct module."""

import argparse
import os
from pathlib import Path

from iree_bench.base.errors import say
from iree_bench.bazel.client import Bazel
from iree_bench.cli import argument_types, table
from iree_bench.tune import space, summary, workflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", help="An iree_module, or an iree_benchmark that says how to run its module."
    )
    parser.add_argument(
        "--objective",
        choices=space.OBJECTIVES,
        help="The metric to optimise. Defaults to latency or, on the emulator, instructions.",
    )
    parser.add_argument(
        "--budget",
        type=argument_types.seconds,
        default=600,
        metavar="SECONDS",
        help="The time for the whole search. Defaults to %(default)s.",
    )
    parser.add_argument("--space", type=Path, metavar="FILE", help="More options to try, in TOML.")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="OPTION",
        help="Try only this option. It may be repeated.",
    )
    parser.add_argument(
        "--jobs",
        type=argument_types.positive,
        default=len(os.sched_getaffinity(0)),
        metavar="N",
        help="How many candidates to build at once. Defaults to this machine's cores.",
    )
    parser.add_argument(
        "--cpu_limit",
        type=argument_types.positive,
        metavar="SECONDS",
        help="The CPU time for each compile. Defaults to 4 times the default module's, or 60.",
    )


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    given = {name: vars(arguments)[name] for name in workflow.Request._fields}
    tuned = workflow.tune(bazel, workflow.Request(**given))
    say("")
    paragraphs = [summary.LEGEND, *summary.notes(tuned.trials), *tuned.conclusions]
    table.print_whole(summary.table(tuned.trials, tuned.objective), paragraphs)
    return 0
