"""bench compare and bench report on many results."""

import os
import random
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from iree_bench.base.errors import UserError
from iree_bench.bazel.client import Bazel, bazel_environment
from iree_bench.bazel.collect import collect
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Result, write_results
from speed.figure import Figure

_FEW, _MANY = 2_500, 10_000
_ROUNDS = 3
_COMMANDS = {
    "compare": ["compare", "base.json", "new.json"],
    "compare as Markdown": ["compare", "base.json", "new.json", "--format=markdown"],
    "report": ["report", "new.json", "--base=base.json"],
}


def _copies(real: list[Result], count: int, seed: int) -> Iterator[Result]:
    """The worst case: every module and every number differs from another seed's."""
    chance = random.Random(seed)

    def moved(value: float) -> int:
        return round(value * chance.lognormvariate(0, 0.05))

    for number in range(count):
        result = real[number % len(real)]
        yield msgspec.structs.replace(
            result,
            id=f"{number // len(real)}_{result.id}",
            model=f"{number // len(real)}_{result.model}",
            digests=result.digests | {"module": f"{seed}"},
            metrics={
                name: Metric(metric.unit, [*map(moved, metric.samples)])
                for name, metric in result.metrics.items()
            },
            dispatch_instructions={
                name: moved(n) for name, n in result.dispatch_instructions.items()
            },
        )


def _seconds_and_mebibytes(command: list[str], folder: Path) -> tuple[float, float]:
    started = time.monotonic()
    environment = bazel_environment() | {"BUILD_WORKING_DIRECTORY": str(folder)}
    process = subprocess.Popen([*command, "--output=out"], env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1) or not (folder / "out").exists():
        raise UserError(f"bench {command[1]} failed.", "Its error is above.")
    (folder / "out").unlink()
    return time.monotonic() - started, usage.ru_maxrss / 1024


def measure(_source: Path, scratch: Path) -> Iterator[Figure]:
    bazel = Bazel()
    real = collect(bazel, ["//benchmarks:quickstart"])
    _, built = bazel.build(["//tools:bench"])
    bench = next(str(path) for path in built.files if path.name == "cli")
    costs = {}
    for count in (_FEW, _MANY):
        for seed, side in enumerate(["base", "new"]):
            write_results(scratch / f"{side}.json", [*_copies(real, count, seed)])
        for name, arguments in _COMMANDS.items():
            rounds = [_seconds_and_mebibytes([bench, *arguments], scratch) for _ in range(_ROUNDS)]
            costs[name, count] = [*map(statistics.median, zip(*rounds, strict=True))]
    for name in _COMMANDS:
        for index, (unit, goal) in enumerate({"s": 10, "MiB": 1024}.items()):
            many, few = costs[name, _MANY][index], costs[name, _FEW][index]
            yield Figure(f"{name}, {_MANY:,} results", many, goal=goal, unit=unit)
            yield Figure(f"That, against {_FEW:,}", many, few, _MANY / _FEW, unit)
