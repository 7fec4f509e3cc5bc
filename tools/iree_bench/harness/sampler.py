"""Times several programs in turns, so that a machine whose speed drifts favours none of them."""

import collections
import contextlib
import os
import random
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from iree_bench.base.errors import UserError

_PROCESSOR_FIELD = 36  # Of /proc/self/stat, after the name.
_Key = TypeVar("_Key")


@contextlib.contextmanager
def _staying_on_this_core() -> Iterator[None]:
    """Cores differ in speed from moment to moment. The scheduler has given us the idlest."""
    allowed = os.sched_getaffinity(0)
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    os.sched_setaffinity(0, {int(fields[_PROCESSOR_FIELD])} & allowed or allowed)
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


class Sampler(Generic[_Key]):
    """Keeps only whole rounds, so samples with the same index were taken together."""

    def __init__(self, *, shuffle: bool = True) -> None:
        """Shuffling defeats periodic noise. For few rounds, alternating the order is fairer."""
        self._shuffle = shuffle
        self.rounds = 0
        self.samples: dict[_Key, list[float]] = collections.defaultdict(list)
        self.failures: dict[_Key, UserError] = {}

    def take_round(self, timers: Mapping[_Key, Callable[[], int]], *, pin: bool = False) -> None:
        """A timer that fails ends the round, and is left out of later rounds."""
        order = [key for key in timers if key not in self.failures]
        if self._shuffle:
            random.shuffle(order)
        elif self.rounds % 2:
            order.reverse()
        taken = {}
        with _staying_on_this_core() if pin else contextlib.nullcontext():
            for key in order:
                try:
                    taken[key] = timers[key]()
                except UserError as error:
                    self.failures[key] = error
                    return
        self.add_round(taken)

    def add_round(self, taken: Mapping[_Key, float]) -> None:
        for key, sample in taken.items():
            self.samples[key].append(sample)
        self.rounds += 1
