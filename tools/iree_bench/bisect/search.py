"""Chooses which revision to try next. Revisions are numbered from the good end to the bad one."""

import itertools
from collections.abc import Mapping
from typing import Literal

Mark = Literal["good", "bad", "skipped"]


def bounds(marks: Mapping[int, Mark]) -> tuple[int, int]:
    """The last good revision and the first bad one. The two ends must have their marks."""
    good = max(number for number, mark in marks.items() if mark == "good")
    return good, min(number for number, mark in marks.items() if mark == "bad")


def next_to_try(marks: Mapping[int, Mark]) -> int | None:
    good, bad = bounds(marks)
    untried = [number for number in range(good + 1, bad) if number not in marks]
    skipped = sorted(number for number in marks if good < number < bad)
    if untried and len(skipped) > 1:
        # Broken revisions come in runs. The gaps beside the two bounds lie outside such a run.
        gaps = [range(low + 1, high) for low, high in itertools.pairwise([good, *skipped, bad])]
        untried = [*(max(gaps[0], gaps[-1], key=len) or max(gaps, key=len))]
    return untried[len(untried) // 2] if untried else None
