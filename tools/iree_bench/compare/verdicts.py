"""What a comparison finds. As JSON, this is `bench compare --format json`."""

import collections
from typing import Literal, get_args

import msgspec

from iree_bench.tables.metrics import SPEEDS, Unit

# Worst first. A benchmark has the first that any of its metrics has.
Verdict = Literal[
    "failed", "regressed", "missing", "inconclusive", "improved", "unchanged", "new"
]  # fmt: skip
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
ALARMS: tuple[Verdict, ...] = ("failed", "regressed", "missing")
CHANGES: tuple[Verdict, ...] = ("regressed", "improved")

# The base didn't fail, failed in another way, or failed in the same way.
FailureAge = Literal["new", "different", "old"]


class Moved(msgspec.Struct, omit_defaults=True):
    """A kernel whose cost changed, in its metric's unit. It has 0 on a side that lacks it."""

    name: str
    base: int
    new: int
    layers: list[str] = []
    base_name: str | None = None  # If it differs in more than its number.


class MetricVerdict(msgspec.Struct, omit_defaults=True):
    verdict: Verdict
    unit: Unit
    base: float | None = None  # The median.
    new: float | None = None
    change: float | None = None  # A fraction, as are the next two.
    interval: tuple[float, float] | None = None
    threshold: float | None = None
    reason: str | None = None
    dispatches: list[Moved] = []


class BenchmarkVerdict(msgspec.Struct, omit_defaults=True):
    id: str
    verdict: Verdict
    metrics: dict[str, MetricVerdict] = {}
    reason: str | None = None
    identical: bool = False  # The same module, run the same way.
    differences: list[str] = []
    target: str | None = None
    failure: FailureAge | None = None


class Comparison(msgspec.Struct):
    format_version: int
    base: str  # Its commit, or what else tells it apart.
    new: str
    confidence: float  # That all the intervals hold at once, if they are `paired`.
    benchmarks: list[BenchmarkVerdict]  # Worst first.
    paired: bool = False  # Whether every interval comes from samples that were taken in turns.

    @property
    def has_alarm(self) -> bool:
        return any(benchmark.verdict in ALARMS for benchmark in self.benchmarks)

    @property
    def changed_in_speed(self) -> list[BenchmarkVerdict]:
        """A count that moved within its threshold counts too, since no noise moves a count."""
        return [
            benchmark
            for benchmark in self.benchmarks
            if any(
                metric.verdict in CHANGES or metric.dispatches
                for metric in filter(None, map(benchmark.metrics.get, SPEEDS))
            )
        ]

    @property
    def summary(self) -> str:
        counts = collections.Counter(benchmark.verdict for benchmark in self.benchmarks)
        return ", ".join(f"{counts[each]:,} {each}" for each in VERDICTS if counts[each])
