"""What is known of one candidate."""

import dataclasses
import math
import statistics

from iree_bench.harness.timer import Timer
from iree_bench.results.schema import Result
from iree_bench.tables.metrics import LATENCY, METRICS
from iree_bench.tune.candidates import Candidate


@dataclasses.dataclass(eq=False)
class Trial:
    candidate: Candidate
    failure: str | None = None
    duplicate_of: "Trial | None" = None  # An earlier trial that made the same module.
    result: Result | None = None
    timer: Timer | None = None
    # Its latency over the default's, in each round that timed both.
    latency_ratios: list[float] = dataclasses.field(default_factory=list)

    overrun: str | None = None  # How it breaks the benchmark's budgets, which bars it from winning.

    @property
    def measured(self) -> "Trial":
        return self.duplicate_of or self

    @property
    def has_passed(self) -> bool:
        return self.measured.result is not None and not self.measured.failure

    def value(self, metric: str) -> float | None:
        """The metric's value, if the trial passed. Latency is relative to the default's."""
        result = self.measured.result
        if not (self.has_passed and result and metric in result.metrics):
            return None
        if metric == LATENCY:
            return statistics.median(self.measured.latency_ratios or [1])
        return result.metrics[metric].median

    def cost(self, metric: str) -> float:
        """Less is better. It is never negative, since the search takes ratios of costs."""
        value = self.value(metric)
        if value is not None and METRICS[metric].higher_is_better:
            value = 1 / value if value else None
        return math.inf if value is None else value
