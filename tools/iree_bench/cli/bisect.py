"""Find the commit, or the release of IREE, at which a benchmark got worse or began to fail."""

import argparse
from pathlib import Path

from iree_bench.ab import paired
from iree_bench.base.errors import UserError
from iree_bench.bazel.client import Bazel
from iree_bench.bisect import revisions, summary, symptom, workflow
from iree_bench.cli import argument_types
from iree_bench.cli.compare import add_threshold_argument
from iree_bench.cli.output import emit
from iree_bench.compare.thresholds import Thresholds
from iree_bench.tables.metrics import JUDGED, judged_as


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", help="Bazel target patterns.")
    parser.add_argument(
        "--good", required=True, metavar="REVISION", help="The older end: a commit or a version."
    )
    parser.add_argument("--bad", required=True, metavar="REVISION", help="The newer end.")
    parser.add_argument(
        "--over",
        choices=["commits", "releases"],
        help="What the ends are. By default, versions are releases unless git knows both names.",
    )
    parser.add_argument(
        "--iree_checkout",
        type=Path,
        metavar="FOLDER",
        help="A clone of IREE whose commits the ends are. It is only read.",
    )
    parser.add_argument(
        "--build_command",
        metavar="COMMAND",
        help="A shell command that builds IREE from the current folder into `$IREE_BENCH_BUILD`.",
    )
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--metric",
        choices=JUDGED,
        metavar="METRIC",
        help="The metric to search by. The default is a failure, or else the worst regression.",
    )
    what.add_argument("--failure", action="store_true", help="Search only for a failure.")
    parser.add_argument(
        "--improvement", action="store_true", help="Find where a metric got better instead."
    )
    add_threshold_argument(parser)
    parser.add_argument(
        "--budget",
        type=argument_types.seconds,
        metavar="SECONDS",
        help=f"The most time for one comparison of latency. Defaults to {paired.SECONDS_EACH} s.",
    )
    parser.add_argument(
        "--restart", action="store_true", help="Forget what an interrupted search had learnt."
    )


def _revisions(arguments: argparse.Namespace, bazel: Bazel) -> revisions.Revisions:
    ends = arguments.good, arguments.bad
    checkout, command = arguments.iree_checkout, arguments.build_command
    if checkout or command:
        if not (checkout and command) or arguments.over == "releases":
            raise UserError(
                "A search over IREE's commits needs both --iree_checkout and --build_command.",
                "Give both, and not --over=releases.",
            )
        return revisions.IreeCommits(bazel, *ends, checkout.expanduser(), command)
    if arguments.over == "releases" or (not arguments.over and revisions.are_releases(*ends)):
        return revisions.IreeReleases(bazel, *ends)
    return revisions.WorkspaceCommits(bazel, *ends)


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    if arguments.failure and arguments.improvement:
        raise UserError("--improvement is for a metric.", "Give it or --failure, and not both.")
    metric = arguments.metric and judged_as(arguments.metric)
    wanted = metric, arguments.failure, arguments.improvement, arguments.budget
    goal = symptom.Goal(Thresholds(arguments.threshold), *wanted)
    answer = workflow.bisect(
        _revisions(arguments, bazel), arguments.targets, goal, arguments.restart
    )
    emit(summary.render(answer), None)
    return int(len(answer.suspects) > 1 or not answer.is_confirmed)
