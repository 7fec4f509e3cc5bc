"""Samples two builds in turns, until the verdict is clear or the time is up."""

import contextlib
import dataclasses
import random
import time
from collections.abc import Callable, Sequence

from iree_bench.ab.timer import Timer, staying_on_this_core
from iree_bench.compare import latency
from iree_bench.compare.intervals import Samples
from iree_bench.errors import UserError

SECONDS_EACH = 30


@dataclasses.dataclass
class Duel:
    """One benchmark's two builds. Everything in pairs has the base first."""

    id: str
    timers: tuple[Timer, Timer]
    threshold: float
    samples: tuple[list[float], list[float]] = dataclasses.field(default_factory=lambda: ([], []))
    failure: tuple[int, str] | None = None  # Which side, and why.

    @property
    def rounds(self) -> int:
        return len(self.samples[0])

    def play_round(self) -> None:
        taken = {}
        can_pin = all(timer.has_one_thread for timer in self.timers)
        with staying_on_this_core() if can_pin else contextlib.nullcontext():
            # In a random order, so that nothing periodic, and no trend, can favour a side.
            for side in random.sample([0, 1], 2):
                try:
                    taken[side] = self.timers[side].sample()
                except UserError as error:
                    self.failure = side, str(error)
                    return
        for side, sample in taken.items():
            self.samples[side].append(sample)

    def is_over(self, tests: int) -> bool:
        if self.failure or self.rounds == latency.LOOKS[-1]:
            return True
        if self.rounds not in latency.LOOKS:
            return False
        (interval,) = latency.intervals({"": Samples(*self.samples, paired=True)}, tests).values()
        return latency.judge(interval, self.threshold)[0] != "inconclusive"


def run(
    duels: Sequence[Duel],
    seconds: float,
    on_end: Callable[[Duel], None] = lambda _: None,
    tests: int | None = None,
) -> None:
    """Each gets a round at the least. They take turns too, and share the time that one leaves.

    `tests` is the number of all the comparison's duels, if there are others.
    """
    deadline = time.monotonic() + seconds
    playing = list(duels)
    while playing:
        duel = playing.pop(0)
        if not duel.rounds or time.monotonic() < deadline:
            duel.play_round()
            if not duel.is_over(tests or len(duels)):
                playing.append(duel)
                continue
        on_end(duel)
