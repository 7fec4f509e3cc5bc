"""Estimates the cycles of a module's kernels, which takes two more runs through the bridge."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench.contracts.target import Target
from iree_bench.emulator import cycles, vmfb
from iree_bench.emulator.bridged import BridgedRunner
from iree_bench.emulator.execution_log import ExecutionLog, Executions
from iree_bench.harness.outcome import Outcome
from iree_bench.results.measurements import measured
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

# Where a guest loads kernels, as in tools/emulator/protocol.h.
CODE = (0x10000000, 0x20000000)


def _executions(runner: BridgedRunner, run: Callable[[], object]) -> Executions:
    log = ExecutionLog()
    with log.recording(runner.scratch, CODE) as options, runner.untouched(options):
        run()
    return log.parts[0]


def _listing(estimator: cycles.Estimator, runner: BridgedRunner) -> dict[int, str]:
    module = vmfb.Module(runner.module.read_bytes())
    if len(module.executables) != 1:
        cause = "There is no estimate of cycles, since the kernels aren't linked into one file."
        raise cycles.NoEstimate(cause, "")
    (executable,) = module.executables
    (elf := runner.scratch / "kernels.so").write_bytes(
        module.bytes_at(executable.offset, executable.size)
    )
    return estimator.disassemble(elf, CODE[0])


def add_estimate(
    outcome: Outcome,
    runner: BridgedRunner,
    runtime: Runtime,
    checked: Invocation,
    outputs: Sequence[Path],
) -> None:
    """The cycles are those of one core that runs every workgroup."""
    one = dataclasses.replace(checked, driver="local-sync", threads=None)
    try:
        target = Target.of(runner.emulator.target_flags)
        estimator = cycles.Estimator(runner.emulator.llvm_mca, target)
        listing = _listing(estimator, runner)
        executions = _executions(runner, lambda: runtime.infer(one, outputs))
        executions -= _executions(runner, lambda: runtime.load_only(one))
        estimated = estimator.estimate(listing, executions)
    except cycles.NoEstimate as error:
        outcome.note = error.cause
        return
    repeats = int(checked.dispatch_repeats or 1)
    outcome.metrics |= measured(estimated_cycles=estimated.of(executions) // repeats)
    outcome.estimate = estimated.estimate
