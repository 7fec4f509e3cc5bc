"""Checks a module under QEMU, and counts its instructions in the same runs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from iree_bench.base import process
from iree_bench.base.errors import UserError
from iree_bench.contracts.faults import Fault
from iree_bench.contracts.running import Run
from iree_bench.emulator import module_cycles, vmfb
from iree_bench.emulator.bridged import BridgedRunner
from iree_bench.emulator.runner import Runner
from iree_bench.emulator.whole_runtime import WholeRuntimeRunner
from iree_bench.harness import checking
from iree_bench.harness.outcome import Outcome
from iree_bench.results.measurements import measured
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

_STOCK_RUNTIME_FAILED = "There is no instruction count, since counting needs the stock runtime."
_UNSEEN_KERNELS = (
    "There is no instruction count, since the emulator counts only kernels that are embedded in the"
    " module as ELF files. To get one, compile with IREE's default linking and execution model."
)


def make_runner(run: Run, scratch: Path) -> Runner:
    """Raises a UserError for a module that the device can't run."""
    return (WholeRuntimeRunner if run.emulator.own_runtime else BridgedRunner)(run, scratch)


class _MemoryMeter(checking.Meter):
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def adapt(self, runtime: Runtime, invocation: Invocation) -> Invocation:
        return invocation.counting_memory(map_module=self._runner.can_map_module)

    def begin(self, stage: str) -> None:
        self._runner.watchdog.begin(stage)

    def watch(self, number: int, count: int, infer: Callable[[], process.Finished]) -> None:
        self.begin(f"input {number + 1} of {count}")
        finished = infer()
        if number == 0:
            self._memory = checking.memory_metrics(finished)

    def measure(self, runtime: Runtime, checked: Invocation, outputs: Sequence[Path]) -> Outcome:
        return Outcome(metrics=self._memory if checked.shows_all_memory else {})


class _Counter(_MemoryMeter):
    _runner: BridgedRunner

    def watch(self, number: int, count: int, infer: Callable[[], process.Finished]) -> None:
        super().watch(number, count, infer)
        if number == 0:
            self._whole = self._runner.counts()

    def measure(self, runtime: Runtime, checked: Invocation, outputs: Sequence[Path]) -> Outcome:
        outcome = super().measure(runtime, checked, outputs)
        if not self._whole.total and vmfb.has_kernels(self._runner.module.read_bytes()):
            outcome.note = _UNSEEN_KERNELS
            return outcome
        self.begin("loading alone")
        runtime.load_only(checked)
        loading, repeats = self._runner.counts(), int(checked.dispatch_repeats or 1)
        counts = self._whole.per_inference(loading, repeats)
        outcome.metrics |= measured(kernel_instructions=counts.total)
        outcome.metrics |= measured(init_instructions=loading.total // repeats)
        if counts.critical_path is not None:
            outcome.metrics |= measured(modelled_critical_path=counts.critical_path)
        outcome.dispatch_instructions = counts.by_kernel
        if self._runner.emulator.target_flags and counts.total:
            self.begin("estimating")
            module_cycles.add_estimate(outcome, self._runner, runtime, checked, outputs)
        return outcome


def _count_through_bridge(run: Run, scratch: Path) -> Outcome:
    """The kernels are the same under any runtime, and only the bridge's guests can count them."""
    own = run.emulator
    tools = {"run_module": own.host_run_module, "benchmark_module": own.host_benchmark_module}
    run = replace(run.with_module(**tools).without_dataset(), input_count=1)
    try:
        runner = BridgedRunner(run, scratch)
        return checking.check_then_measure(runner, _Counter(runner), run)
    except UserError as error:
        return Outcome(fault=replace(Fault.of(error), remedy=""))


def emulate(runner: Runner, run: Run) -> Outcome:
    if isinstance(runner, BridgedRunner):
        outcome = checking.check_then_measure(runner, _Counter(runner), run)
    elif not (outcome := checking.check_then_measure(runner, _MemoryMeter(runner), run)).failure:
        counted = _count_through_bridge(run, runner.scratch)
        counted.metrics.pop("peak_memory", None)
        outcome.metrics |= counted.metrics
        outcome.dispatch_instructions = counted.dispatch_instructions
        outcome.estimate = counted.estimate
        outcome.note = (
            f"{_STOCK_RUNTIME_FAILED} {counted.failure}" if counted.failure else counted.note
        )
    runner.qemu.sign(outcome, run.emulator, runner.cpu)
    return outcome
