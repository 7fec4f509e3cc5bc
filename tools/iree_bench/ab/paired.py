"""Samples two builds in turns, until the verdict is clear or the time is up."""

import collections
import dataclasses
import time
from collections.abc import Callable, Sequence

from iree_bench.base.errors import UserError
from iree_bench.compare import latency
from iree_bench.compare.intervals import Interval, Samples
from iree_bench.devices import kinds
from iree_bench.harness.sampler import Sampler
from iree_bench.harness.timer import Timer

SECONDS_EACH = 30
BASE, NEW = 0, 1


@dataclasses.dataclass
class PairedComparison:
    """One benchmark's two builds. Its timers and its sampler are indexed by BASE and NEW."""

    id: str
    timers: list[Timer]
    threshold: float
    tests: int = 1  # How many comparisons share the report's error rate.
    least_rounds: int = 1  # These are taken even if the time is up.
    sampler: Sampler[int] = dataclasses.field(default_factory=Sampler)

    @property
    def metric(self) -> str:
        return self.timers[NEW].metric

    def take_round(self) -> None:
        timers = {side: timer.sample for side, timer in enumerate(self.timers)}
        self.sampler.take_round(timers, pin=all(timer.has_one_thread for timer in self.timers))

    def interval(self) -> Interval:
        samples = Samples(self.sampler.samples[BASE], self.sampler.samples[NEW], paired=True)
        return latency.intervals({"": samples}, self.tests)[""]

    def is_over(self) -> bool:
        if self.sampler.failures or self.sampler.rounds == latency.LOOKS[-1]:
            return True
        is_look = self.sampler.rounds in latency.LOOKS
        return is_look and latency.judge(self.interval(), self.threshold)[0] != "inconclusive"


OnEnd = Callable[[PairedComparison], None]


def take_turns(
    comparisons: Sequence[PairedComparison], seconds: float, on_end: OnEnd = lambda _: None
) -> None:
    """The comparisons take turns too, so those that end early leave their time to the rest."""
    deadline, waiting = time.monotonic() + seconds, collections.deque(comparisons)
    while waiting:
        comparison = waiting.popleft()
        if comparison.sampler.rounds < comparison.least_rounds or time.monotonic() < deadline:
            comparison.take_round()
            if not comparison.is_over():
                waiting.append(comparison)
                continue
        on_end(comparison)


def run(
    comparisons: Sequence[PairedComparison], seconds: float, on_end: OnEnd = lambda _: None
) -> None:
    """Like take_turns, holding each device meanwhile. Both sides run on the new side's device."""
    groups = collections.defaultdict(list)
    for each in comparisons:
        settings = each.timers[NEW].hardware
        # Any other holds its device alone, to have its own cores and its own connection.
        is_plain_host = settings.kind == "host" and not (settings.cores or settings.governor)
        groups[settings, is_plain_host or each.id].append(each)
    deadline, left = time.monotonic() + seconds, len(comparisons)
    for (settings, _), group in groups.items():
        share = (deadline - time.monotonic()) * len(group) / left
        left -= len(group)
        try:
            with kinds.holding(settings) as device:
                for each in group:
                    each.timers = [timer.on(device) for timer in each.timers]
                take_turns(group, share, on_end)
        except UserError as error:
            for each in group:
                each.sampler.failures = {NEW: UserError(str(error), "")}
