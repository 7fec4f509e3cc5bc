"""Points of the space, and the moves between them."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from iree_bench.tune.space import Choice, Space

# Besides a knob's own choices, which can't have these names.
AS_DECLARED, REMOVED = "(as declared)", "(removed)"
_KNOBS_BETWEEN_CHOICES = 4


class Move(NamedTuple):
    knob: str
    choice: str


@dataclasses.dataclass(frozen=True)
class Candidate:
    flags: tuple[str, ...]
    mends: tuple[str, ...]
    choices: Mapping[str, str] = dataclasses.field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return " ".join(f"{knob}={choice}" for knob, choice in self.choices.items()) or "default"


def _options(flags: Sequence[str]) -> list[list[str]]:
    """Keeps `--a b` together."""
    options: list[list[str]] = []
    for word in flags:
        if word.startswith("-") or not options:
            options.append([])
        options[-1].append(word)
    return options


@dataclasses.dataclass(frozen=True)
class Neighbourhood:
    space: Space
    default: Candidate  # The target as it is declared.

    def moved(self, start: Candidate, *moves: Move) -> Candidate:
        """A knob that is set replaces what the target declares of its flags and mends."""
        wanted = {**start.choices, **dict(moves)}
        choices = {k: wanted[k] for k in self.space if wanted.get(k, AS_DECLARED) != AS_DECLARED}
        options, mends = _options(self.default.flags), [*self.default.mends]
        for name, chosen in choices.items():
            knob = self.space[name]
            choice = knob.choices.get(chosen, Choice())
            options = [each for each in options if not knob.owns(each[0])]
            options += [[flag] for flag in choice.flags]
            mends = [each for each in mends if not knob.owns_mend(each)] + [*choice.mends]
        return Candidate(tuple(itertools.chain(*options)), tuple(mends), choices)

    def moves(self) -> list[Move]:
        """In the order of the space, with each knob's choices spread among the later knobs'."""
        places = {
            Move(name, choice): position + _KNOBS_BETWEEN_CHOICES * rank
            for position, (name, knob) in enumerate(self.space.items())
            for rank, choice in enumerate(knob.choices)
        }
        undoing = [Move(name, way) for way in (AS_DECLARED, REMOVED) for name in self.space]
        return sorted(places, key=places.__getitem__) + undoing
