"""Points of the space, and the moves between them."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from iree_bench.tune.space import Choice, Space

# Every option also has these two choices. No choice in a file can have such a name.
AS_DECLARED, REMOVED = "(as declared)", "(removed)"
_OPTIONS_BETWEEN_CHOICES = 4


class Move(NamedTuple):
    option: str
    choice: str


@dataclasses.dataclass(frozen=True)
class Candidate:
    flags: tuple[str, ...]
    rewrites: tuple[str, ...]
    choices: Mapping[str, str] = dataclasses.field(default_factory=dict, compare=False)
    preset: str | None = None

    def __str__(self) -> str:
        return (
            " ".join(f"{option}={choice}" for option, choice in self.choices.items()) or "default"
        )


def _grouped(flags: Sequence[str]) -> list[list[str]]:
    """Keeps `--a b` together."""
    groups: list[list[str]] = []
    for word in flags:
        if word.startswith("-") or not groups:
            groups.append([])
        groups[-1].append(word)
    return groups


@dataclasses.dataclass(frozen=True)
class Neighbourhood:
    space: Space
    default: Candidate  # The target as it is declared.

    def moved(self, start: Candidate, *moves: Move) -> Candidate:
        """An option that is set replaces whatever it owns of the target's own settings."""
        wanted = {**start.choices, **dict(moves)}
        choices = {k: wanted[k] for k in self.space if wanted.get(k, AS_DECLARED) != AS_DECLARED}
        groups, rewrites = _grouped(self.default.flags), [*self.default.rewrites]
        preset = self.default.preset
        for name, chosen in choices.items():
            option = self.space[name]
            choice = option.choices.get(chosen, Choice())
            groups = [each for each in groups if not option.owns(each[0])]
            groups += [[flag] for flag in choice.flags]
            rewrites = [each for each in rewrites if not option.owns_rewrite(each)] + [
                *choice.rewrites
            ]
            preset = choice.preset if option.owns_preset else preset
        return Candidate(tuple(itertools.chain(*groups)), tuple(rewrites), choices, preset)

    def moves(self) -> list[Move]:
        """Every move, in the order of the space. An option's later choices are tried later."""
        places = {
            Move(name, choice): position + _OPTIONS_BETWEEN_CHOICES * rank
            for position, (name, option) in enumerate(self.space.items())
            for rank, choice in enumerate(option.choices)
        }
        undoing = [Move(name, way) for way in (AS_DECLARED, REMOVED) for name in self.space]
        return sorted(places, key=places.__getitem__) + undoing
