"""One line of the benchmark's table."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Figure:
    name: str
    measured: float
    baseline: float | None = None
    goal: float | None = None  # The most that it may be: a ratio if there is a baseline.
    unit: str = "s"

    @property
    def value(self) -> float:
        return self.measured / (self.baseline or 1)

    @property
    def missed(self) -> bool:
        return self.goal is not None and self.value > self.goal
