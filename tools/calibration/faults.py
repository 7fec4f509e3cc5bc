"""Measures how many planted faults the check catches, and exits with 1 if the goal is missed."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from absl import app, flags
from rich import box
from rich.console import Console
from rich.table import Table

from calibration.harming import Finding, Subject
from iree_bench.base import errors, files
from iree_bench.bazel.client import BENCHMARK_KIND, Bazel, run_label
from iree_bench.contracts.benchmark import Benchmark, locator

_MIN_CAUGHT = 0.99
_SIZES: dict[str, Callable[[Finding], bool]] = {
    "Move an output": lambda each: each.moves_output,
    "Beyond the disagreement": lambda each: each.is_beyond_disagreement,
    "Beyond all noise": lambda each: each.is_beyond_noise,
    "Only on wide inputs": lambda each: each.is_only_wide,
}
_TARGET = flags.DEFINE_string(
    "target", "//tools/calibration/models:host", "Benchmarks of TFLite or ONNX models."
)
_COUNT = flags.DEFINE_integer("count", 7, "Faults of each kind in each model.", lower_bound=1)


def _subjects(bazel: Bazel) -> Iterator[Subject]:
    kinds = bazel.kinds(f'tests("{_TARGET.value}")')
    labels = [run_label(label) for label, kind in kinds.items() if kind == BENCHMARK_KIND]
    exit_code, built = bazel.build(labels, "--output_groups=iree_explain")
    if exit_code:
        raise errors.UserError(f"{_TARGET.value} can't be built.", "Bazel's error is above.")
    locate = locator(bazel.execution_root())
    for file in sorted(built.files):
        if file.name.endswith(".run.benchmark.json"):
            benchmark = files.read_json(file, Benchmark, locate)
            if not benchmark.run or benchmark.emulation:
                raise errors.UserError(
                    f"{benchmark.target} doesn't run on this machine.", "Leave it out."
                )
            yield Subject(benchmark.module, benchmark.run)


def _table(heading: str, found: Sequence[Finding], group: Callable[[Finding], str]) -> Table:
    table = Table(heading, "Planted", *_SIZES, box=box.SIMPLE_HEAD)
    groups = {name: [each for each in found if group(each) == name] for name in map(group, found)}
    for name, members in (groups | {"All": [*found]}).items():
        caught = [[each.is_caught for each in filter(size, members)] for size in _SIZES.values()]
        table.add_row(name, str(len(members)), *(f"{sum(each)} of {len(each)}" for each in caught))
    return table


def main(_argv: list[str]) -> int:
    found: list[Finding] = []
    has_false_alarm = False
    cores = len(os.sched_getaffinity(0))
    with errors.reported_for("faults", 2), ThreadPoolExecutor(cores) as pool:
        for subject in _subjects(Bazel()):
            exact = ", exact" if subject.check.exact else ""
            errors.say(f"{subject.name}, unharmed: {subject.check.verdict}{exact}")
            has_false_alarm |= subject.check.verdict == "failed"
            for finding in pool.map(subject.harm, subject.faults(_COUNT.value)):
                found.append(finding)
                if finding.is_beyond_disagreement and not finding.is_caught:
                    errors.say(f"  Missed: {finding.fault.kind}, at place {finding.fault.place}")
    console = Console(width=140)
    console.print(_table("Model", found, lambda each: each.model))
    console.print(_table("Fault", found, lambda each: each.fault.kind))
    # A right module can be further out than the implementations happen to be from each other.
    beyond = [each.is_caught for each in found if each.is_beyond_noise]
    return int(has_false_alarm or not beyond or sum(beyond) < _MIN_CAUGHT * len(beyond))


if __name__ == "__main__":
    app.run(main)
