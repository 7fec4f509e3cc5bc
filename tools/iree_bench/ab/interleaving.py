"""Replaces two sides' latencies with samples taken in turns."""

import dataclasses
import uuid
from collections.abc import Mapping, Sequence

from iree_bench.ab.paired import PairedComparison
from iree_bench.compare.pair import Pair
from iree_bench.compare.thresholds import Thresholds
from iree_bench.contracts.running import Run
from iree_bench.harness.timer import Timer
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Result
from iree_bench.tables.metrics import LATENCY, SAMPLED


@dataclasses.dataclass(frozen=True)
class Side:
    """The benchmarks of one side, built and checked, by their ids."""

    results: Mapping[str, Result]
    timers: Mapping[str, Timer]

    @classmethod
    def of(cls, results: Mapping[str, Result], runs: Mapping[str, Run]) -> "Side":
        """`runs` are by target."""
        passed = {id_: str(each.target) for id_, each in results.items() if each.status == "ok"}
        return cls(results, {id_: Timer.of(runs[x]) for id_, x in passed.items() if x in runs})


def short_timers(base: Side, new: Side, id_: str, metric: str = LATENCY) -> list[Timer]:
    """Both sides run as many inferences, so that any remaining warm-up affects them alike."""
    slower = max(side.results[id_].metrics[metric].median for side in (base, new))
    timers = (dataclasses.replace(side.timers[id_], metric=metric) for side in (base, new))
    return [timer.shortened(slower) for timer in timers]


def comparisons(
    base: Side, new: Side, thresholds: Thresholds, *, shortcut: bool = True
) -> list[PairedComparison]:
    """One for each time whose verdict depends on samples."""
    found = []
    for id_ in sorted(base.timers.keys() & new.timers.keys()):
        pair = Pair(base.results[id_], new.results[id_], shortcut)
        for metric in SAMPLED:
            if pair.has_comparable(metric) and not pair.identical:
                timers = short_timers(base, new, id_, metric)
                found.append(PairedComparison(id_, timers, float(thresholds.of(id_, metric))))
    return [dataclasses.replace(each, tests=len(found)) for each in found]


def record(base: Side, new: Side, finished: Sequence[PairedComparison]) -> None:
    pairing = uuid.uuid4().hex
    for each in finished:
        for side, result in enumerate([base.results[each.id], new.results[each.id]]):
            if error := each.sampler.failures.get(side):
                result.status, result.reason = "failed", str(error)
                result.metrics, result.peer = {}, None
            elif not each.sampler.failures and result.status == "ok":
                samples = Metric("ns", each.sampler.samples[side])
                result.metrics = result.metrics | {each.metric: samples}
                result.add_rates()
                result.pairing, result.peer = pairing, None  # It was paired with the old samples.
