"""Test benchmarks, and print a table of their results."""

import argparse
import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path

from iree_bench.base.errors import listing, say
from iree_bench.bazel import patterns
from iree_bench.bazel.client import RULES, Bazel
from iree_bench.bazel.collect import collect
from iree_bench.cli import profile, table
from iree_bench.cli.output import check_writable, emit
from iree_bench.results.merging import by_target
from iree_bench.results.schema import Result, format_results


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
        "--trace",
        action="store_true",
        help="Also save a Tracy capture of each benchmark on hardware. The traced program"
        " broadcasts its name to the local network.",
    )
    parser.add_argument(
        "--fail_on",
        action="append",
        default=[],
        choices=["skipped", "weak"],
        help="Also exit with 1 if any benchmark was skipped, or has a weak check.",
    )


def report_named_skips(targets: Sequence[str], results: Iterable[Result]) -> bool:
    """Lists the skipped benchmarks that were named by their own labels. True if there are any."""
    skipped = [str(each.target) for each in results if each.status == "skipped"]
    if named := patterns.named_alone(targets, skipped):
        say(f"These benchmarks were asked for by name, and were skipped: {listing(named)}.")
    return bool(named)


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    if arguments.output:
        check_writable(arguments.output)
    wanted = [
        f"--{RULES}platforms:{name}" for name in ("profile", "trace") if vars(arguments)[name]
    ]
    bazel = dataclasses.replace(bazel, flags=[*bazel.flags, *wanted])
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
    if report_named_skips(arguments.targets, shown):
        return 1
    if arguments.trace:
        if not any(each.latency for each in results):
            say("There is no Tracy capture, since no benchmark was timed on hardware.")
            return 1
        say("Each Tracy capture is bazel-testlogs/PACKAGE/NAME/test.outputs/profile.tracy.")
    return int(
        any(each.is_unexpected_failure or each.outcome in arguments.fail_on for each in results)
    )
