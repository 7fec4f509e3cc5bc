"""Replaces two sides' latencies with samples taken in turns."""

import dataclasses
import uuid
from collections.abc import Mapping, Sequence

from iree_bench.ab.sampling import Duel
from iree_bench.ab.timer import Timer
from iree_bench.compare.pair import Pair
from iree_bench.compare.thresholds import Thresholds
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Result


@dataclasses.dataclass(frozen=True)
class Side:
    """Built and checked. Both are by id."""

    results: Mapping[str, Result]
    timers: Mapping[str, Timer]


def duels(base: Side, new: Side, thresholds: Thresholds, *, shortcut: bool = True) -> list[Duel]:
    """For the benchmarks whose verdict samples can decide."""
    found = []
    for id_ in sorted(base.timers.keys() & new.timers.keys()):
        pair = Pair(base.results[id_], new.results[id_], shortcut)
        if pair.has_comparable_latency and not pair.identical:
            # As many inferences on each side, so that what is left of warming up weighs alike.
            slower = max(side.results[id_].metrics["latency"].median for side in (base, new))
            timers = base.timers[id_].shortened(slower), new.timers[id_].shortened(slower)
            found.append(Duel(id_, timers, float(thresholds.of(id_, "latency"))))
    return found


def record(base: Side, new: Side, played: Sequence[Duel]) -> None:
    pairing = uuid.uuid4().hex
    for duel in played:
        results = base.results[duel.id], new.results[duel.id]
        if duel.failure:
            failed = results[duel.failure[0]]
            failed.status, failed.reason, failed.metrics = "failed", duel.failure[1], {}
            failed.peer = None
            continue
        for result, samples in zip(results, duel.samples, strict=True):
            result.metrics = result.metrics | {"latency": Metric("ns", samples)}
            result.pairing, result.peer = pairing, None  # It was paired with the old samples.
