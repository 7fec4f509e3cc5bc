"""Chooses what to try next: a change of one option from the best so far, and then of two."""

import itertools
import math
from collections.abc import Iterator, Sequence

from iree_bench.tables.metrics import METRICS
from iree_bench.tune.candidates import Candidate, Move, Neighbourhood
from iree_bench.tune.trial import Trial

# What a candidate must gain to take the lead. Less would be noise, or not worth a flag.
_LEAST_NOISY_GAIN = 0.02
_LEAST_EXACT_GAIN = 0.001


class Search:
    def __init__(self, neighbourhood: Neighbourhood, objective: str, default: Trial) -> None:
        self._neighbourhood, self._objective = neighbourhood, objective
        self._margin = 1 - (_LEAST_EXACT_GAIN if METRICS[objective].is_exact else _LEAST_NOISY_GAIN)
        self.trials = [default]
        self.best = default
        self._effects: dict[Move, float] = {}  # The objective after over before, when last tried.
        self._proposed: dict[Candidate, Sequence[Move]] = {}

    def _cost(self, trial: Trial) -> float:
        return trial.cost(self._objective)

    def _promise(self, *moves: Move) -> float:
        """A move that is untried comes after those that helped, and before those that didn't."""
        return math.prod(self._effects.get(move, self._margin) for move in moves)

    def _ways(self) -> Iterator[Sequence[Move]]:
        here = self.best.candidate
        moves = [
            move
            for move in sorted(self._neighbourhood.moves(), key=self._promise)
            if self._neighbourhood.moved(here, move) != here
        ]
        yield from ([move] for move in moves)
        pairs = (
            pair for pair in itertools.combinations(moves, 2) if pair[0].option != pair[1].option
        )
        yield from sorted(pairs, key=lambda pair: self._promise(*pair))

    def propose(self, count: int) -> list[Candidate]:
        """Returns fewer than `count` when the best candidate has no more untried neighbours."""
        tried = {trial.candidate for trial in self.trials}
        self._proposed = {}
        for moves in self._ways():
            candidate = self._neighbourhood.moved(self.best.candidate, *moves)
            if candidate not in tried:
                self._proposed.setdefault(candidate, moves)
            if len(self._proposed) == count:
                break
        return [*self._proposed]

    def _beats(self, trial: Trial, rival: Trial) -> bool:
        if trial.overrun or rival.overrun:
            return trial.has_passed and not trial.overrun
        is_simpler = len(trial.candidate.choices) < len(rival.candidate.choices)
        cost, other = self._cost(trial), self._cost(rival)
        return cost < other * self._margin or (is_simpler and cost <= other)

    def record(self, trials: Sequence[Trial]) -> None:
        """Takes in the trials of what was last proposed."""
        before = self._cost(self.best)
        for trial in trials:
            if len(moves := self._proposed[trial.candidate]) == 1:
                self._effects[moves[0]] = self._cost(trial) / before if before else math.inf
        self.trials += trials
        # From the start, since the leader is timed again with each batch, and may have been lucky.
        self.best = self.trials[0]
        for trial in self.trials:
            if self._beats(trial, self.best):
                self.best = trial
