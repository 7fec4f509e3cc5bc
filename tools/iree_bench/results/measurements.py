"""A metric's values."""

import statistics
from typing import Annotated

import msgspec

from iree_bench.tables.metrics import METRICS, Unit


class Metric(msgspec.Struct, omit_defaults=True):
    unit: Unit
    samples: Annotated[list[int | float], msgspec.Meta(min_length=1)]
    cached: bool = False  # A time that some other build measured.

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def quartiles(self) -> tuple[float, float]:
        if len(self.samples) == 1:
            return self.median, self.median
        lower, _, upper = statistics.quantiles(self.samples, method="inclusive")
        return lower, upper


def measured(**values: float | None) -> dict[str, Metric]:
    """Metrics of one sample each, in the units that their table gives. None leaves a metric out."""
    known = {name: value for name, value in values.items() if value is not None}
    return {name: Metric(METRICS[name].unit, [value]) for name, value in known.items()}
