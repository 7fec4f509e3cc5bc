"""Words the answer of a search."""

import re
from collections.abc import Iterator

from iree_bench.base.errors import listing
from iree_bench.bisect import search
from iree_bench.bisect.workflow import Answer
from iree_bench.compare import text
from iree_bench.compare.wording import bench_command, printable
from iree_bench.tables.metrics import SAMPLED

_MOST_SUSPECTS = 20
_WHOLE = 0.9, 1.1  # A share of the change in this range leaves nothing worth another search.
_COMMIT = re.compile(r"@ ([0-9a-f]{12})")


def _trail(answer: Answer) -> Iterator[str]:
    yield f"{answer.symptom.target}, by its {answer.symptom.metric or 'failure'}:"
    for number, mark in sorted(answer.state.marks.items()):
        name = answer.revisions.ordered[number].title.removeprefix("IREE ").partition(" ")[0]
        yield f"  {answer.goal.word(mark):<8} {name:<12}  {answer.state.notes[number]}"


def _share(answer: Answer) -> float:
    """How much of the change between the ends lies between the two revisions that are left."""
    state, found = answer.state, answer.symptom
    if found.metric in (None, *SAMPLED):
        return 1
    numbers = 0, *search.bounds(state.marks), len(answer.revisions.ordered) - 1
    first, good, bad, last = (
        state.built[each].result(found.target).metrics[str(found.metric)].median for each in numbers
    )
    return (bad - good) / (last - first)


def _conclusion(answer: Answer) -> Iterator[str]:
    noun, suspects = answer.revisions.noun, [answer.revisions.ordered[x] for x in answer.suspects]
    first = f"first {answer.goal.word('bad')} {noun}"
    if len(suspects) == 1:
        yield f"The {first} is {suspects[0].title}"
    else:
        yield f"The {first} is one of these {len(suspects)}, since all but the last were skipped:"
        yield from (f"  {each.title}" for each in suspects[:-1][: _MOST_SUSPECTS - 1])
        yield from ["  ..."] * (len(suspects) > _MOST_SUSPECTS)
        yield f"  {suspects[-1].title}"
    if not answer.is_confirmed:
        yield (
            f"This isn't confirmed: against the {noun} before, the change doesn't clearly exceed"
            " the threshold. Several changes may have added up, or noise misled the search."
        )
    elif not _WHOLE[0] <= (share := _share(answer)) <= _WHOLE[1]:
        yield f"That is {share:.0%} of the whole change, so other {noun}s changed it too."
    if answer.state.others:
        yield f"These changed too, and may have other causes: {listing(answer.state.others)}."


def _next_steps(answer: Answer) -> Iterator[str]:
    revisions, found, state = answer.revisions, answer.symptom, answer.state
    numbers, flags = search.bounds(state.marks), revisions.bazel.flags
    good, bad = (revisions.ordered[each] for each in numbers)
    goal = [f"--metric={found.metric}" if found.metric else "--failure"]
    goal += ["--improvement"] if answer.goal.improvement else []
    goal += answer.goal.thresholds.arguments(found.id, found.metric or "")
    if answer.comparison.changed_in_speed and (sides := revisions.sides(good, bad)):
        yield from ["", "To see a kernel on both sides:"]
        yield f"  {bench_command('diff', [found.target, *sides], flags)}"
    if bad.merged and (fork := revisions.fork(good.name, bad.merged)):
        ends = [f"--good={fork[:12]}", f"--bad={bad.merged[:12]}", *revisions.arguments()]
        yield from ["", "That commit is a merge. To search the branch that it merged:"]
        yield f"  {bench_command('bisect', [found.target, *goal, *ends], flags)}"
    versions = [state.built[x].result(found.target).versions.get("compiler", "") for x in numbers]
    commits = _COMMIT.findall(" ".join(versions))
    if revisions.noun == "release" and len(commits) == 2:
        ends = [f"--good={commits[0]}", f"--bad={commits[1]}"]
        checkout = ["--iree_checkout=FOLDER", "--build_command=COMMAND"]
        yield from ["", "To search IREE's commits between the two releases:"]
        yield f"  {bench_command('bisect', [found.target, *goal, *ends, *checkout], flags)}"


def render(answer: Answer) -> str:
    comparison = text.render(answer.comparison).removesuffix(f"{answer.comparison.summary}\n")
    before, after = [*_trail(answer), ""], [*_conclusion(answer), *_next_steps(answer)]
    return "\n".join([*map(printable, before), comparison.rstrip(), "", *map(printable, after), ""])
