"""One metric of one benchmark on one machine, commit by commit."""

import collections
import itertools
from collections.abc import Sequence

import msgspec

from iree_bench.compare.thresholds import Thresholds
from iree_bench.history import steps
from iree_bench.history.store import Measurement, Store
from iree_bench.results.measurements import Metric
from iree_bench.results.units import format_change
from iree_bench.tables.metrics import Unit, kind_of

_SAMPLES = msgspec.json.Decoder(list[int | float])


class Point(msgspec.Struct, array_like=True):
    commit: str
    time: float
    value: float  # The median of all its runs.
    step: str | None = None


class Series(msgspec.Struct):
    machine: str
    origin: str
    metric: str
    unit: Unit
    points: list[Point]


def _describe_step(level: float, value: float, before: Measurement, after: Measurement) -> str:
    change = format_change(value / level - 1) if level else "from 0"
    if before.weights != after.weights:
        return f"{change}, with other weights"
    if before.build and before.build == after.build:
        return f"{change}, with the same module"
    return change


def _series(benchmark: str, rows: Sequence[Measurement], thresholds: Thresholds) -> Series:
    first = rows[0]
    commits = [[*runs] for _, runs in itertools.groupby(rows, lambda row: row.commit)]
    points = []
    for runs in commits:
        samples = [sample for run in runs for sample in _SAMPLES.decode(run.samples)]
        points.append(Point(runs[0].commit, runs[0].time, Metric(first.unit, samples).median))
    find = steps.exact_steps if kind_of(first.metric, first.unit).is_exact else steps.noisy_steps
    found = find([point.value for point in points], thresholds.of(benchmark, first.metric))
    for index, level in found.items():
        neighbours = commits[index - 1][-1], commits[index][0]
        points[index].step = _describe_step(level, points[index].value, *neighbours)
    return Series(first.machine, first.origin, first.metric, first.unit, points)


def all_series(store: Store, benchmark: str, thresholds: Thresholds) -> list[Series]:
    grouped = collections.defaultdict(list)
    for row in store.measurements(benchmark):
        grouped[row.machine, row.origin, row.metric, row.unit].append(row)
    return [_series(benchmark, rows, thresholds) for rows in grouped.values()]
