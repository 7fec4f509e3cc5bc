"""Checks a module under QEMU, and counts its instructions in the same runs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.contracts.benchmark import Run
from iree_bench.emulator import vmfb
from iree_bench.emulator.bridged import BridgedRunner
from iree_bench.emulator.runner import Runner
from iree_bench.emulator.whole_runtime import WholeRuntimeRunner
from iree_bench.harness import checking
from iree_bench.harness.outcome import Outcome
from iree_bench.results.measurements import measured
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

_NO_COUNT = (
    "There is no instruction count, since this QEMU can't load the counting plugin. To get one,"
    " use Debian 12's qemu-user, which bazelw installs with IREE_BENCH_BOOTSTRAP=packages."
)
_UNSEEN_KERNELS = (
    "There is no instruction count, since the emulator counts only kernels that are embedded in the"
    " module as ELF files. To get one, compile with IREE's default linking and execution model."
)


def make_runner(run: Run, scratch: Path) -> Runner:
    """Raises a UserError for a module that the device can't run."""
    assert run.emulator
    kind = WholeRuntimeRunner if run.emulator.own_runtime else BridgedRunner
    return kind(run, run.emulator, scratch)


class _Counter(checking.Meter):
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def adapt(self, runtime: Runtime, invocation: Invocation) -> Invocation:
        return invocation.counting_memory(map_module=self._runner.can_map_module)

    def watch(self, number: int, count: int, infer: Callable[[], process.Finished]) -> None:
        self._runner.watchdog.begin(f"input {number + 1} of {count}")
        finished = infer()
        if number == 0:
            self._memory = checking.memory_metrics(finished)
            self._whole = self._runner.counts() if self._runner.can_count else None

    def measure(self, runtime: Runtime, checked: Invocation, outputs: Sequence[Path]) -> Outcome:
        outcome = Outcome(metrics=self._memory if checked.shows_all_memory else {})
        if self._whole is None:
            outcome.note = _NO_COUNT
            return outcome
        if not self._whole.total and vmfb.has_kernels(self._runner.module.read_bytes()):
            outcome.note = _UNSEEN_KERNELS
            return outcome
        self._runner.watchdog.begin("loading alone")
        runtime.load_only(checked)
        loading, repeats = self._runner.counts(), int(checked.dispatch_repeats or 1)
        counts = self._whole.per_inference(loading, repeats)
        outcome.metrics |= measured(kernel_instructions=counts.total)
        outcome.metrics |= measured(init_instructions=loading.total // repeats)
        if counts.critical_path is not None:
            outcome.metrics |= measured(modelled_critical_path=counts.critical_path)
        outcome.dispatch_instructions = counts.by_kernel
        return outcome


def emulate(runner: Runner, run: Run) -> Outcome:
    outcome = checking.check_then_measure(runner, _Counter(runner), run)
    outcome.versions["emulator"] = runner.qemu.version()
    outcome.emulated_cpu = runner.cpu
    return outcome
