"""Builds, checks, times and judges two sides."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from iree_bench.ab import interleaving, paired, sides
from iree_bench.ab.interleaving import Side
from iree_bench.base.errors import UserError, say
from iree_bench.bazel.client import Bazel
from iree_bench.compare import judging
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.verdicts import Comparison


def _prepare(choice: sides.Choice, targets: Sequence[str], bazel: Bazel, scratch: str) -> Side:
    say(f"Building and checking the {choice.name} side.")
    try:
        # The two folders' names have one length, since even that can move a time.
        return sides.prepare(choice, targets, bazel, Path(scratch, choice.name[0]))
    except UserError as error:
        raise UserError(f"On the {choice.name} side: {error.cause}", error.remedy) from error


def _refuse_if_broken(base: Side) -> None:
    """Otherwise a mistyped flag would make every benchmark `new`, and pass."""
    failed = [each for each in base.results.values() if each.is_unexpected_failure]
    if failed and not any(each.status == "ok" for each in base.results.values()):
        raise UserError(
            f"Nothing passed on the base side. {failed[0].id}: {failed[0].reason}",
            "Fix that, or change --base_flags or --base_compiler.",
        )


def compare_sides(
    bazel: Bazel,
    targets: Sequence[str],
    choices: Sequence[sides.Choice],
    thresholds: Thresholds,
    budget: float | None = None,
    shortcut: bool = True,
) -> tuple[Side, Side, Comparison]:
    """The base's choice comes first. Without `shortcut`, identical builds are timed too."""
    if choices[0] == choices[1] and shortcut:
        raise UserError(
            "The two sides are the same.",
            "Give one of them flags, a preset, a compiler or a revision, such as"
            " --base_revision=HEAD.",
        )
    with tempfile.TemporaryDirectory() as scratch:
        base = _prepare(choices[0], targets, bazel, scratch)
        if not choices[0].commit:  # A change that fixes a broken revision must be able to pass.
            _refuse_if_broken(base)
        new = _prepare(choices[1], targets, bazel, scratch)
        if timed := interleaving.comparisons(base, new, thresholds, shortcut=shortcut):
            seconds = paired.SECONDS_EACH * len(timed) if budget is None else budget
            say(f"Timing {len(timed)} in turns, for up to {seconds:g} s.")
            paired.run(
                timed, seconds, lambda each: say(f"  {each.id}: {each.sampler.rounds} rounds")
            )
        interleaving.record(base, new, timed)
    comparison = judging.compare(base.results, new.results, thresholds, shortcut=shortcut)
    comparison.base, comparison.new = choices[0].describe(base), choices[1].describe(new)
    return base, new, comparison
