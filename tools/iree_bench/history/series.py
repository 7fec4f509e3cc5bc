"""One metric of one benchmark on one machine, along the workspace's commits or the compiler."""

import collections
import itertools
import shlex
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, TypeVar

import msgspec

from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.wording import bench_command
from iree_bench.history import steps
from iree_bench.history.store import Measurement, Store
from iree_bench.results.measurements import Metric
from iree_bench.results.units import format_change
from iree_bench.tables.metrics import JUDGED, Unit, kind_of

Axis = Literal["commits", "compiler"]

_SAMPLES = msgspec.json.Decoder(list[int | float])
_Runs = list[Measurement]
_T = TypeVar("_T")


class Step(msgspec.Struct):
    change: str
    since: str  # The name of the point before.
    command: str | None  # It finds the cause in that range.


class Point(msgspec.Struct, array_like=True):
    """One build. Its name is its commit's or its compiler's, whichever the series runs along."""

    name: str
    time: float
    value: float  # The median of all its runs.
    step: Step | None = None
    detail: str | None = None  # What sets it apart from another point of its name.


class Series(msgspec.Struct):
    machine: str
    qualifier: str  # What sets it apart from another series of its metric and machine.
    metric: str
    unit: Unit
    points: list[Point]


def _grouped(items: Iterable[_T], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    groups = collections.defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [*groups.values()]


def _median(runs: _Runs) -> float:
    return Metric(runs[0].unit, [x for run in runs for x in _SAMPLES.decode(run.samples)]).median


def _compiler_ranks(rows: _Runs) -> dict[str, int]:
    """By version if all have one, since a patch release can come after a later release."""
    builds = sorted(
        {row.build for row in rows}, key=lambda build: (build.compiler_time, build.compiler)
    )
    if all(build.compiler_version for build in builds):
        builds.sort(key=lambda build: build.compiler_version or ())
    return {name: rank for rank, name in enumerate(dict.fromkeys(x.compiler for x in builds))}


def _builds_in_order(rows: _Runs, along: Axis) -> list[_Runs]:
    """The runs of each point. Two builds are never one point."""
    ranks = _compiler_ranks(rows)
    if along == "compiler":
        found = _grouped(rows, lambda row: (row.build.compiler, row.digest))
        return sorted(found, key=lambda runs: ranks[runs[0].build.compiler])
    found = []
    for of_commit in _grouped(rows, lambda row: row.commit):
        of_commit.sort(key=lambda row: ranks[row.build.compiler])
        found += _grouped(of_commit, lambda row: (row.build.compiler, row.digest))
    return found


def _describe_change(
    level: float, value: float, before: Measurement, after: Measurement, along: Axis
) -> str:
    change = format_change(value / level - 1) if level else "from 0"
    if before.weights != after.weights:
        return f"{change}, with other weights"
    if before.digest and before.digest == after.digest:
        return f"{change}, with the same module"
    if along == "commits" and before.build.compiler != after.build.compiler:
        return f"{change}, with IREE {after.build.compiler_name} for {before.build.compiler_name}"
    return change


def _ends(before: Measurement, after: Measurement, along: Axis) -> tuple[list[str], str] | None:
    """The arguments that give `bench bisect` this range, and its flags for Bazel."""
    old, new = before.build, after.build
    if before.commit != after.commit and (along == "commits" or old.compiler == new.compiler):
        ends = [f"--good={before.commit}", f"--bad={after.commit}"]
        return ends, f"{new.compiler_flags} {new.other_flags}"
    if old.release and new.release and old.release != new.release:
        return ["--over=releases", f"--good={old.release}", f"--bad={new.release}"], new.other_flags
    if old.compiler_commit and new.compiler_commit not in (None, old.compiler_commit):
        ends = [f"--good={old.compiler_commit}", f"--bad={new.compiler_commit}"]
        return [*ends, "--iree_checkout=FOLDER", "--build_command=COMMAND"], new.other_flags
    return None


def _command(
    before: Measurement, after: Measurement, along: Axis, options: Sequence[str]
) -> str | None:
    is_same_module = before.digest and before.digest == after.digest
    found = None if is_same_module or after.metric not in JUDGED else _ends(before, after, along)
    if not (found and after.build.target):
        return None
    arguments = [after.build.target, f"--metric={after.metric}", *options, *found[0]]
    return bench_command("bisect", arguments, shlex.split(found[1]))


def _step_levels(
    benchmark: str, builds: Sequence[_Runs], thresholds: Thresholds
) -> dict[int, float]:
    """The points at which the series steps, and the level before each.

    One compiler may have been measured at many commits, and a time needs them to show its noise.
    """
    first, by_commit = builds[0][0], [_grouped(x, lambda row: row.commit) for x in builds]
    starts = itertools.accumulate(map(len, by_commit), initial=0)
    points = {start: index for index, start in enumerate(starts)}
    find = steps.exact_steps if kind_of(first.metric, first.unit).is_exact else steps.noisy_steps
    values = [_median(runs) for of_build in by_commit for runs in of_build]
    found = find(values, thresholds.of(benchmark, first.metric))
    return {points[start]: level for start, level in found.items() if start in points}


def _points(builds: Sequence[_Runs], along: Axis) -> list[Point]:
    points = [
        Point(first.commit, first.time, _median(runs))
        if along == "commits"
        else Point(first.build.compiler_name, first.build.compiler_time, _median(runs))
        for runs in builds
        for first in runs[:1]
    ]
    for namesakes in _grouped(zip(points, builds, strict=True), lambda pair: pair[0].name):
        for point, (first, *_) in namesakes if len(namesakes) > 1 else ():
            other = f"IREE {first.build.compiler_name}" if along == "commits" else first.commit[:12]
            point.detail = f"{other}, build {(first.digest or 'unknown')[:8]}"
    return points


def _series(benchmark: str, rows: _Runs, along: Axis, thresholds: Thresholds) -> Series:
    first, builds = rows[0], _builds_in_order(rows, along)
    points, kind = _points(builds, along), kind_of(first.metric, first.unit)
    for index, level in _step_levels(benchmark, builds, thresholds).items():
        neighbours, value = (builds[index - 1][-1], builds[index][0]), points[index].value
        options = ["--improvement"] if kind.cost(value) < kind.cost(level) else []
        options += thresholds.arguments(benchmark, first.metric)
        points[index].step = Step(
            _describe_change(level, value, *neighbours, along),
            points[index - 1].name,
            _command(*neighbours, along, options),
        )
    flags = [first.build.compiler_flags if along == "commits" else "", first.build.other_flags]
    qualifier = ", ".join(filter(None, [first.origin, *flags]))
    return Series(first.machine, qualifier, first.metric, first.unit, points)


def all_series(
    store: Store, benchmark: str, thresholds: Thresholds, along: Axis = "commits"
) -> list[Series]:
    def shared(row: Measurement) -> Hashable:
        return row.machine, row.origin, row.metric, row.unit, row.build.other_flags

    def held_still(row: Measurement) -> str:
        return row.build.compiler_flags if along == "commits" else row.build.inputs

    found = []
    for similar in _grouped(store.measurements(benchmark), shared):
        for rows in (parts := _grouped(similar, held_still)):
            found.append(series := _series(benchmark, rows, along, thresholds))
            if along == "compiler" and len(parts) > 1:
                since = f"the model and flags of {rows[0].commit[:12]}"
                series.qualifier = ", ".join(filter(None, [series.qualifier, since]))
    return found
