"""Find why a model doesn't compile, crashes or gives wrong numbers, and write a bug report."""

import argparse
from pathlib import Path

from iree_bench.bazel.client import Bazel
from iree_bench.cli import argument_types
from iree_bench.diagnose import reproducer, workflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", help="An iree_benchmark, or an iree_module.")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("reproducer"),
        metavar="FOLDER",
        help="Where to write the reproducer. Defaults to %(default)s.",
    )
    parser.add_argument(
        "--budget",
        type=argument_types.positive,
        default=1800,
        metavar="SECONDS",
        help="The time for the whole search. Defaults to %(default)s.",
    )


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    diagnosis = workflow.diagnose(bazel, arguments.target, arguments.output, arguments.budget)
    print(*diagnosis.findings, sep="\n")
    if diagnosis.has_reproducer:
        print(f"The reproducer is in {arguments.output}. Start with its {reproducer.REPORT}.")
    return 0 if diagnosis.is_settled else 1
