"""Compiles and checks a model with one planted fault at a time."""

import dataclasses
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calibration import planting
from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.check import judge, manifest
from iree_bench.check.distance import absolute_error
from iree_bench.compile.compiler import compile_module
from iree_bench.contracts.benchmark import Module
from iree_bench.contracts.running import Run
from iree_bench.harness import invocations
from iree_bench.results.checks import Check
from iree_bench.runtime.programs import Runtime


class Fault(NamedTuple):
    kind: str
    place: int


@dataclasses.dataclass(frozen=True)
class Finding:
    model: str
    fault: Fault
    moves_output: bool
    is_only_wide: bool  # Whether it moves none on the ordinary inputs.
    is_beyond_disagreement: bool  # Of the framework's own implementations.
    is_beyond_noise: bool  # That, and how far rounding errors can move the output.
    is_caught: bool


class Subject:
    """A model that runs on this machine, and its outputs while it is unharmed."""

    def __init__(self, module: Module, run: Run) -> None:
        self.name, self._module, self._run = module.model.rpartition(":")[2], module, run
        self._reference = manifest.Reference.read(run.reference, run.input_count)
        self._bytecode = module.mlir.read_bytes()
        self.check, self._unharmed = self._checked(self._bytecode)

    def _checked(self, bytecode: bytes) -> tuple[Check, list[list[Array]]]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (mlir := folder / "model.mlirbc").write_bytes(bytecode)
            run = self._run.with_module(vmfb=folder / "model.vmfb")
            compile_module(self._module.compiler, mlir, self._module.flags, run.module.vmfb)
            runtime, outputs = Runtime(run.module.run_module, run.module.benchmark_module), []
            for (invocation, paths), case in zip(
                invocations.for_cases(run, folder), self._reference.cases, strict=True
            ):
                runtime.infer(invocation, paths)
                outputs.append([*map(arrays.read_raw, paths, (each.type for each in case.outputs))])
            return judge.judge(run.reference, folder, run.input_count), outputs

    def faults(self, count: int) -> Iterator[Fault]:
        """At most `count` of each kind: one in the last possible place, and the rest at random."""
        for kind in planting.KINDS:
            places = [*range(planting.count_places(self._bytecode, kind, self._unharmed[0]))]
            chance = random.Random(f"{self.name} {kind}")
            others = chance.sample(places[:-1], min(count - 1, len(places[:-1])))
            yield from (Fault(kind, place) for place in others + places[-1:])

    def harm(self, fault: Fault) -> Finding:
        check, outputs = self._checked(planting.planted(self._bytecode, *fault, self._unharmed[0]))
        by_case = [
            [absolute_error(*pair).max() for pair in zip(harmed, unharmed, strict=True)]
            for harmed, unharmed in zip(outputs, self._unharmed, strict=True)
        ]
        is_wide = np.array([case.is_wide for case in self._reference.cases])
        usual, wide = (np.max(np.array(by_case)[x], axis=0, initial=0) for x in (~is_wide, is_wide))
        # The noise is known for the ordinary inputs, so wide ones count where only they move.
        movements = usual if usual.any() else wide
        disagreements = np.array(self._reference.disagreements)
        noise = np.maximum(disagreements, self._reference.sensitivities)
        return Finding(
            self.name,
            fault,
            moves_output=any(movements),
            is_only_wide=not usual.any() and wide.any(),
            is_beyond_disagreement=bool(np.any(movements > disagreements)),
            is_beyond_noise=bool(np.any(movements > noise)),
            is_caught=check.verdict == "failed",
        )
