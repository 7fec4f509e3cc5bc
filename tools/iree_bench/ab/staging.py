"""Copies what a benchmark runs out of Bazel's tree, where the next build may replace it."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from iree_bench import files
from iree_bench.ab.timer import Timer
from iree_bench.errors import UserError
from iree_bench.importers.metadata import Metadata
from iree_bench.results.schema import Result
from iree_bench.run import cases
from iree_bench.run.plan import Plan
from iree_bench.run.runtime import Runtime


def _copied(source: Path, folder: Path) -> Path:
    """Once, however many benchmarks share it."""
    copy = folder / hashlib.sha256(os.fsencode(source)).hexdigest()[:16] / source.name
    if not copy.exists():
        copy.parent.mkdir(parents=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, copy)
    return copy


def timer_for(paths: Mapping[str, Path]) -> Timer:
    """`paths` are by the names that benchmark.bzl gives them."""
    function = Metadata.read(paths["metadata"]).signature.function
    plan = Plan.read(paths["plan"])
    invocation = plan.invocation(paths["vmfb"], function)
    ((with_inputs, _),) = cases.runs(invocation, paths["reference"], Path(), input_count=1)
    runtime = Runtime(paths["run_module"], paths["benchmark_module"])
    return Timer(runtime, with_inputs, plan.hardware)


def stage(paths: Mapping[str, Path], checked: Result, folder: Path) -> Timer:
    """The same, for copies in `folder`."""
    needed = ("vmfb", "reference", "run_module", "benchmark_module")
    copies = {name: _copied(paths[name], folder) for name in needed}
    for digest, name in {"module": "vmfb", "runtime": "benchmark_module"}.items():
        if files.sha256(copies[name]) != checked.digests[digest]:
            raise UserError(
                f"The {digest} of {checked.target} changed after it was checked.",
                "Run again, and change neither the workspace nor the compiler meanwhile.",
            )
    return timer_for({**paths, **copies})
