"""Builds the two ends, searches between them, and compares the two revisions that are left."""

import contextlib
import dataclasses
from collections.abc import Sequence

from iree_bench.ab import kernels, sides
from iree_bench.ab.workflow import time_and_judge
from iree_bench.base.errors import UserError, say, shorten
from iree_bench.bazel import git
from iree_bench.bazel.client import Bazel, working_directory, workspace_root
from iree_bench.bisect import marking, progress, search, symptom
from iree_bench.bisect.built import Built
from iree_bench.bisect.progress import Progress, State
from iree_bench.bisect.revisions import Builder, Revisions, WorkspaceCommits
from iree_bench.bisect.symptom import Goal, Symptom
from iree_bench.compare import judging
from iree_bench.compare.verdicts import Comparison
from iree_bench.compare.wording import printable
from iree_bench.results.merging import by_target
from iree_bench.results.units import format_change, format_value
from iree_bench.tables.metrics import SAMPLED


@dataclasses.dataclass(frozen=True)
class Answer:
    revisions: Revisions
    goal: Goal
    symptom: Symptom
    state: State
    comparison: Comparison  # Of the last good revision and the first bad one.

    @property
    def suspects(self) -> range:
        good, bad = search.bounds(self.state.marks)
        return range(good + 1, bad + 1)

    @property
    def is_confirmed(self) -> bool:
        """Whether the two revisions that are left differ as the ends do."""
        (benchmark,), name = self.comparison.benchmarks, self.symptom.metric
        if not name:
            return True
        return name in benchmark.metrics and benchmark.metrics[name].verdict == self.goal.verdict


class _Search:
    def __init__(
        self,
        revisions: Revisions,
        build: Builder,
        targets: Sequence[str],
        goal: Goal,
        kept: Progress,
    ) -> None:
        self._revisions, self._build, self._targets, self._goal = revisions, build, targets, goal
        self._kept, self._state = kept, kept.state
        self._last = len(revisions.ordered) - 1
        self._ready: dict[int, Bazel] = {}  # The revision that is checked out, if any is.

    def _make_ready(self, number: int) -> Bazel:
        if number not in self._ready:
            self._ready.clear()
            self._ready[number] = self._build(self._revisions.ordered[number])
        return self._ready[number]

    def _built(self, number: int, targets: Sequence[str]) -> Built:
        if number not in self._state.built:
            title = printable(self._revisions.ordered[number].title)
            say(f"\nBuilding and checking {title}")
            is_ready = False
            try:
                bazel, is_ready = self._make_ready(number), True
                results, runs = sides.check(bazel, targets, self._kept.empty_folder(number))
                self._state.built[number] = Built(by_target(results), runs)
            except UserError as error:
                if not error.repeatable or (number in (0, self._last) and not is_ready):
                    raise type(error)(f"At {title}: {error.cause}", error.remedy) from error
                self._state.built[number] = Built(error=error.cause)
            self._kept.save()
        return self._state.built[number]

    def _describe_end(self, number: int, found: Symptom) -> str:
        result = self._state.built[number].result(found.target)
        if not found.metric:
            return marking.first_lines(result) if number else "passed"
        metric = result.metrics[found.metric]
        change = format_change(found.change) if number else ""
        if found.metric in SAMPLED:  # The ends' own times are from separate runs.
            return change or "the base of the changes below"
        return format_value(metric.median, metric.unit) + (
            f" ({change})" if found.change and change else ""
        )

    def _examine_ends(self) -> Symptom:
        if not self._state.symptom:
            symptom.check_good_end(good := self._built(0, self._targets), self._goal)
            found, *others = symptom.find(good, self._built(self._last, self._targets), self._goal)
            self._state.symptom, self._state.marks = found, {0: "good", self._last: "bad"}
            self._state.notes = {x: self._describe_end(x, found) for x in (0, self._last)}
            self._state.others = sorted({each.target for each in others} - {found.target})
            self._kept.save()
        return self._state.symptom

    def _judge(self, number: int, found: Symptom) -> None:
        state = self._state
        ends = state.built[0], state.built[self._last]
        built = self._built(number, self._targets if ends[1].error else [found.target])
        judged = [(state.built[x], mark) for x, mark in state.marks.items() if mark != "skipped"]
        mark, note = marking.judge(found, built, ends, judged, self._goal)
        say(printable(f"{self._revisions.ordered[number].title}: {self._goal.word(mark)}, {note}"))
        state.marks[number], state.notes[number] = mark, note
        self._kept.save()
        for done in state.marks.keys() - {0, *search.bounds(state.marks)}:
            self._kept.empty_folder(done)  # Modules can be large.

    def _compare_neighbours(self, found: Symptom) -> Comparison:
        numbers, goal = search.bounds(self._state.marks), self._goal
        ids = {found.target: found.id}
        base, new = (self._state.built[x].side(ids, found.metric) for x in numbers)
        comparison = time_and_judge(base, new, goal.thresholds, goal.budget)
        if comparison.changed_in_speed:
            kernels.time_in_turns(base, new, found.id)
            pairs = sorted(
                zip(numbers, (base, new), strict=True), key=lambda x: x[0] not in self._ready
            )
            for number, side in pairs:
                if number in self._ready or self._revisions.is_cheap_to_revisit:
                    kernels.name_layers(self._make_ready(number), side.results.values())
            comparison = judging.compare(base.results, new.results, goal.thresholds)
        comparison.base, comparison.new = (self._revisions.ordered[x].title for x in numbers)
        return comparison

    def run(self) -> Answer:
        if self._state.built:
            say(f"Resuming, with {len(self._state.built)} tried. To start again, add --restart.")
        found = self._examine_ends()
        say(f"\nSearching by the {found.metric or 'failure'} of {shorten(found.target)}.")
        while (number := search.next_to_try(self._state.marks)) is not None:
            self._judge(number, found)
        comparison = self._compare_neighbours(found)
        return Answer(self._revisions, self._goal, found, self._state, comparison)


def _work_tree(revisions: Revisions) -> list[str]:
    """An edit to the workspace spoils what a search over compilers has learnt."""
    with contextlib.suppress(UserError):
        if not isinstance(revisions, WorkspaceCommits):
            commands = ["rev-parse", "HEAD"], ["diff", "--no-ext-diff", "HEAD"]
            return [git.output(workspace_root(), *each) for each in commands]
    return []


def bisect(revisions: Revisions, targets: Sequence[str], goal: Goal, restart: bool) -> Answer:
    count = len(revisions.ordered) - 1
    say(f"There are {count} {revisions.noun}s after the good end, up to the bad one.")
    question = [*targets], revisions.ordered, revisions.arguments(), [*revisions.bazel.flags]
    # A larger budget doesn't spoil what has been learnt.
    key = (
        working_directory().resolve(),
        _work_tree(revisions),
        question,
        dataclasses.replace(goal, budget=None),
    )
    with progress.kept_if_interrupted(key, restart) as kept, revisions.building() as build:
        return _Search(revisions, build, targets, goal, kept).run()
