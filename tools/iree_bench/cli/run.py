"""Test benchmarks, and print a table of their results."""

import argparse
import dataclasses
from pathlib import Path

from iree_bench.base.errors import say
from iree_bench.bazel.client import RULES, Bazel
from iree_bench.bazel.collect import collect
from iree_bench.cli import profile, table
from iree_bench.cli.output import check_writable, emit
from iree_bench.results.merging import by_target
from iree_bench.results.schema import format_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", help="Bazel target patterns.")
    parser.add_argument(
        "--output", metavar="FILE", type=Path, help="Also write the results as JSON."
    )
    parser.add_argument(
        "--profile",
        action="store_true",
        help="Also print each benchmark's costliest kernels, with the layers that they compute."
        " For a library, print every layer.",
    )
    parser.add_argument(
        "--fail_on",
        action="append",
        default=[],
        choices=["skipped", "weak"],
        help="Also exit with 1 if any benchmark was skipped, or has a weak check.",
    )


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    if arguments.output:
        check_writable(arguments.output)
    if arguments.profile:
        bazel = dataclasses.replace(bazel, flags=[*bazel.flags, f"--{RULES}platforms:profile"])
    results = collect(bazel, arguments.targets)
    if arguments.output:
        emit(format_results(results), arguments.output)
    say("")
    table.show(shown := [*by_target(results).values()])
    for result in shown:
        profile.show(result)

    if all(result.status == "skipped" for result in results):
        say("Every benchmark was skipped, so nothing was measured.")
        return 1
    return int(
        any(each.is_unexpected_failure or each.outcome in arguments.fail_on for each in results)
    )
