"""bench ab"""

import argparse
import sys
import tempfile
from pathlib import Path

from iree_bench.ab import interleaving, sampling, sittings
from iree_bench.cli import argument_types, compare, sides
from iree_bench.cli.bazel import Bazel
from iree_bench.cli.paths import check_writable, emit
from iree_bench.compare import judging, markdown
from iree_bench.compare.thresholds import Thresholds
from iree_bench.errors import UserError
from iree_bench.report import page
from iree_bench.results.schema import format_results

HELP = "Build benchmarks two ways, time them in turns, and say whether the change made them slower."

_SIDES = ("base", "new")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", help="Bazel target patterns.")
    for name in _SIDES:
        sides.add_arguments(parser, name)
    parser.add_argument(
        "--budget",
        type=argument_types.seconds,
        metavar="SECONDS",
        help=f"For all the timing. Defaults to {sampling.SECONDS_EACH} for each timed benchmark.",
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
        help="Also write base.json, new.json, comparison.md and report.html there.",
    )
    compare.add_format_argument(parser)
    compare.add_threshold_argument(parser)


def _prepare(
    choice: sides.Choice, targets: list[str], bazel: Bazel, scratch: Path
) -> interleaving.Side:
    print(f"Building and checking the {choice.name} side.", file=sys.stderr)
    try:
        # Folders with names of one length, since even that can move a time.
        return sides.prepare(choice, targets, bazel, scratch / choice.name[0])
    except UserError as error:
        raise UserError(f"On the {choice.name} side: {error.cause}", error.remedy) from error


def _refuse_if_broken(base: interleaving.Side) -> None:
    """Or a mistyped flag would make every benchmark `new`, and pass."""
    results = base.results.values()
    failed = [each for each in results if each.is_unexpected_failure]
    if failed and not any(each.status == "ok" for each in results):
        raise UserError(
            f"Nothing passed on the base side. {failed[0].id}: {failed[0].reason}",
            "Mend that, or change --base_flags or --base_compiler.",
        )


def _time(duels: list[sampling.Duel], budget: float | None) -> None:
    seconds = sampling.SECONDS_EACH * len(duels) if budget is None else budget
    if duels:
        print(f"Timing {len(duels)} in turns, for up to {seconds:g} s.", file=sys.stderr)
    sittings.run(
        duels, seconds, lambda duel: print(f"  {duel.id}: {duel.rounds} rounds", file=sys.stderr)
    )


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    thresholds, shortcut = Thresholds(arguments.threshold), not arguments.time_identical
    choices = [sides.Choice.of(name, arguments, bazel) for name in _SIDES]
    if choices[0] == choices[1] and shortcut:
        raise UserError(
            "The two sides are the same.",
            "Give one of them flags, a compiler or a revision, such as --base_revision=HEAD.",
        )
    if arguments.output:
        check_writable(arguments.output / "report.html")

    with tempfile.TemporaryDirectory() as scratch:
        base = _prepare(choices[0], arguments.targets, bazel, Path(scratch))
        if not choices[0].commit:  # A change that mends a broken revision must be able to pass.
            _refuse_if_broken(base)
        new = _prepare(choices[1], arguments.targets, bazel, Path(scratch))
        duels = interleaving.duels(base, new, thresholds, shortcut=shortcut)
        _time(duels, arguments.budget)
        interleaving.record(base, new, duels)
    comparison = judging.compare(base.results, new.results, thresholds, shortcut=shortcut)
    comparison.base, comparison.new = choices[0].describe(base), choices[1].describe(new)

    if folder := arguments.output:
        for name, side in zip(_SIDES, (base, new), strict=True):
            emit(format_results([*side.results.values()]), folder / f"{name}.json")
        emit(markdown.render(comparison), folder / "comparison.md")
        emit(page.render(new.results, base.results, comparison), folder / "report.html")
    compare.warn_of_unused(thresholds, comparison)
    emit(compare.rendered(comparison, arguments.format, to_stdout=True), None)
    return int(comparison.has_alarm)
