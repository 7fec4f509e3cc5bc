"""Checks a CUDA module on the emulator, and counts what its kernels do in the same runs."""

import collections
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench.base import files, process
from iree_bench.base.errors import UserError
from iree_bench.contracts.running import Run
from iree_bench.emulator.counts import Counts
from iree_bench.emulator.gpu import FAULT_REMEDY, GpuRunner, Launch, Variation
from iree_bench.harness import checking, invocations
from iree_bench.harness.outcome import Outcome
from iree_bench.results.measurements import measured
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

_Infer = Callable[[], process.Finished]

_CAUSES = {
    Variation.OTHER_UNDEFINED: "an undefined value, such as one in uninitialised shared memory",
    Variation.REORDERED: "the order of its threads",
}


def _counts(launches: Sequence[Launch], amount: Callable[[Launch], int]) -> Counts:
    by_kernel: collections.Counter[str] = collections.Counter()
    for each in launches:
        by_kernel[each.kernel] += amount(each)
    return Counts(by_kernel.total(), dict(by_kernel))


class _Counter(checking.Meter):
    def __init__(self, runner: GpuRunner, first_outputs: Sequence[Path]) -> None:
        self._runner, self._first_outputs = runner, first_outputs

    def adapt(self, runtime: Runtime, invocation: Invocation) -> Invocation:
        return invocation.counting_memory()

    def begin(self, stage: str) -> None:
        self._runner.watchdog.begin(stage)

    def _launches(self, infer: _Infer, *variations: Variation) -> list[Launch]:
        with self._runner.varied(*variations):
            infer()
        return self._runner.launches

    def _dependence(self, infer: _Infer) -> UserError:
        """Finds the first kernel that writes something else if one thing is varied."""
        self.begin("finding a kernel whose result varies")
        usual, found = self._launches(infer, Variation.DIGESTS), []
        for variation, cause in _CAUSES.items():
            pairs = zip(usual, self._launches(infer, Variation.DIGESTS, variation), strict=False)
            found += [(at, cause) for at, (x, y) in enumerate(pairs) if x.digest != y.digest][:1]
        at = min((at for at, _ in found), default=None)
        # A race may read what is yet to be written, so the order is named if both have an effect.
        causes = [cause for where, cause in found if where == at] or _CAUSES.values()
        kernel = "A kernel" if at is None else usual[at].kernel
        return UserError(f"{kernel} gives a result that depends on {[*causes][-1]}.", FAULT_REMEDY)

    def watch(self, number: int, count: int, infer: _Infer) -> None:
        self.begin(f"input {number + 1} of {count}")
        finished = infer()
        if number:
            return
        self._memory = checking.memory_metrics(finished, on_gpu=True)
        self._whole, usual = self._runner.launches, files.sha256(*self._first_outputs)
        self.begin("input 1 with its threads in another order")
        self._launches(infer, *_CAUSES)
        if files.sha256(*self._first_outputs) != usual:
            raise self._dependence(infer)

    def measure(self, runtime: Runtime, checked: Invocation, outputs: Sequence[Path]) -> Outcome:
        self.begin("loading alone")
        runtime.load_only(checked)
        loading, repeats = self._runner.launches, int(checked.dispatch_repeats or 1)

        def per_inference(amount: Callable[[Launch], int]) -> Counts:
            return _counts(self._whole, amount).per_inference(_counts(loading, amount), repeats)

        instructions = per_inference(lambda each: each.instructions)
        traffic = per_inference(lambda each: each.global_bytes)
        counted = measured(
            kernel_instructions=instructions.total,
            init_instructions=sum(each.instructions for each in loading) // repeats,
            gpu_memory_traffic=traffic.total,
        )
        return Outcome(
            metrics=self._memory | counted,
            dispatch_instructions=instructions.by_kernel,
            kernel_metrics={"gpu_memory_traffic": traffic.by_kernel},
        )


def emulate(run: Run, scratch: Path) -> Outcome:
    runner = GpuRunner(run, scratch)
    _, first_outputs = invocations.for_cases(run, scratch)[0]
    outcome = checking.check_then_measure(runner, _Counter(runner, first_outputs), run)
    outcome.approximate_instructions = runner.translation.approximate_instructions
    return outcome
