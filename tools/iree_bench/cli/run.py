"""Test benchmarks, and print a table of their results."""

import argparse
from pathlib import Path

from iree_bench.base.errors import say
from iree_bench.bazel.client import Bazel
from iree_bench.bazel.collect import collect
from iree_bench.cli import table
from iree_bench.cli.output import check_writable, emit
from iree_bench.results.merging import by_target
from iree_bench.results.schema import format_results

_NO_TEST_RAN = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", help="Bazel target patterns.")
    parser.add_argument(
        "--output", metavar="FILE", type=Path, help="Also write the results as JSON."
    )


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    if arguments.output:
        check_writable(arguments.output)
    exit_code, results = collect(bazel, arguments.targets)
    if arguments.output:
        emit(format_results(results), arguments.output)
    say("")
    table.show([*by_target(results).values()])

    if any(result.is_unexpected_failure for result in results):
        return 1
    if exit_code not in (0, _NO_TEST_RAN):
        say("Some other target failed. Bazel's output above says which.")
        return 1
    return 0
