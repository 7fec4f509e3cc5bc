"""Builds, checks, times and judges two sides."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from iree_bench.ab import interleaving, kernels, paired, sides
from iree_bench.ab.interleaving import Side
from iree_bench.base.errors import UserError, say
from iree_bench.bazel.client import Bazel
from iree_bench.compare import judging
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.verdicts import Comparison
from iree_bench.tables.metrics import LATENCY


def scratch_folder(choice: sides.Choice, scratch: str) -> Path:
    """The two sides' folders have names of one length, since even that can move a time."""
    return Path(scratch, choice.name[0])


def _prepare(choice: sides.Choice, targets: Sequence[str], bazel: Bazel, scratch: str) -> Side:
    say(f"Building and checking the {choice.name} side.")
    with sides.opened(choice, bazel) as own:
        return sides.prepare(own, targets, scratch_folder(choice, scratch))


def refuse_if_same(choices: Sequence[sides.Choice]) -> None:
    if choices[0] == choices[1]:
        raise UserError(
            "The two sides are the same.",
            "Give one of them flags, a preset, a compiler or a revision, such as"
            " --base_revision=HEAD.",
        )


def _refuse_if_broken(base: Side) -> None:
    """Otherwise a mistyped flag would make every benchmark `new`, and pass."""
    failed = [each for each in base.results.values() if each.is_unexpected_failure]
    if failed and not any(each.status == "ok" for each in base.results.values()):
        raise UserError(
            f"Nothing passed on the base side. {failed[0].id}: {failed[0].reason}",
            "Fix that, or change --base_flags or --base_compiler.",
        )


def _say_rounds(done: paired.PairedComparison) -> None:
    which = "" if done.metric == LATENCY else f" of {done.metric}"
    say(f"  {done.id}: {done.sampler.rounds} rounds{which}")


def time_and_judge(
    base: Side, new: Side, thresholds: Thresholds, budget: float | None, shortcut: bool = True
) -> Comparison:
    """Without `shortcut`, identical builds are timed too."""
    if timed := interleaving.comparisons(base, new, thresholds, shortcut=shortcut):
        seconds = paired.SECONDS_EACH * len(timed) if budget is None else budget
        say(f"Timing {len(timed)} in turns, for up to {seconds:g} s.")
        paired.run(timed, seconds, _say_rounds)
    interleaving.record(base, new, timed)
    return judging.compare(base.results, new.results, thresholds, shortcut=shortcut)


def compare_sides(
    bazel: Bazel,
    targets: Sequence[str],
    choices: Sequence[sides.Choice],
    thresholds: Thresholds,
    budget: float | None = None,
    shortcut: bool = True,
) -> tuple[Side, Side, Comparison]:
    """The base's choice comes first."""
    if shortcut:
        refuse_if_same(choices)
    with tempfile.TemporaryDirectory() as scratch:
        base = _prepare(choices[0], targets, bazel, scratch)
        if not choices[0].commit:  # A change that fixes a broken revision must be able to pass.
            _refuse_if_broken(base)
        new = _prepare(choices[1], targets, bazel, scratch)
        comparison = time_and_judge(base, new, thresholds, budget, shortcut)
        changed = [each.id for each in comparison.changed_in_speed]
        for id_ in changed:
            kernels.time_in_turns(base, new, id_)
    if changed:
        say("Finding the layers of the kernels that changed.")
        for choice, side in (choices[1], new), (choices[0], base):  # Bazel still has the new one.
            with sides.opened(choice, bazel) as own:
                kernels.name_layers(own, map(side.results.__getitem__, changed))
        comparison = judging.compare(base.results, new.results, thresholds, shortcut=shortcut)
    comparison.base, comparison.new = choices[0].describe(base), choices[1].describe(new)
    return base, new, comparison
