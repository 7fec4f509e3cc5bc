"""The parts of a result that build actions write. Apart, so that a new field rebuilds nothing."""

import statistics
from typing import Annotated, Literal

import msgspec

Unit = Literal["ns", "bytes", "count"]
Verdict = Literal["verified", "cross-checked", "weak", "failed"]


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


class Tolerance(msgspec.Struct, frozen=True, omit_defaults=True):
    """Each error may reach atol + rtol * |expected|."""

    atol: float
    rtol: float
    rms: float | None = None  # A limit on the root mean square of what atol has to cover.


class OutputCheck(msgspec.Struct):
    name: str
    passed: bool
    telling: bool
    max_abs_error: float | None
    tolerance: Tolerance


class Check(msgspec.Struct, omit_defaults=True):
    verdict: Verdict
    max_abs_error: float | None  # None for NaN, an infinity or a wrong size.
    note: str | None = None
    reference: str | None = None
    input_count: int | None = None
    outputs: list[OutputCheck] = []
