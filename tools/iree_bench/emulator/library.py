"""Checks an iree_cc_library under QEMU, and counts its instructions."""

import collections
import signal
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from iree_bench.base import process
from iree_bench.base.errors import UserError
from iree_bench.check.dataset import Dataset
from iree_bench.contracts.running import BuiltLibrary, Run
from iree_bench.contracts.target import Target
from iree_bench.devices.device import Device
from iree_bench.emulator import cycles, qemu
from iree_bench.emulator.execution_log import ExecutionLog, Executions
from iree_bench.emulator.watchdog import Watchdog
from iree_bench.harness import accuracy, checking, library
from iree_bench.harness.library import Program
from iree_bench.harness.outcome import Outcome
from iree_bench.results.estimates import Layer
from iree_bench.results.measurements import measured


class LibraryRunner(Device):
    """Runs a library's program whole under QEMU."""

    def __init__(self, run: Run, image: Path, scratch: Path) -> None:
        self.scratch, self.qemu = scratch, qemu.Qemu(run.emulator.qemu, image)
        self.cpu = self.qemu.cpu_for(run.emulator)
        self.options: Sequence[str] = ()
        self._watchdog = Watchdog(run.target, run.emulator.stall_seconds)

    def run(self, command: process.Command, *, remedy: str, **more: Any) -> process.Finished:
        emulator: process.Command = [self.qemu.program, "-cpu", self.cpu, *self.options]
        try:
            return process.run([*emulator, *command], remedy=remedy, **more)
        except process.ToolError as error:
            if error.status == -signal.SIGILL:
                raise UserError(
                    f"The library has an illegal instruction for the CPU {self.cpu}.",
                    "Declare the extension in the iree_platform, or set the device's qemu_cpu.",
                ) from error
            raise

    def stream(self, program: Path, given: Path, progress: Callable[[int], str]) -> Path:
        made, written = self.scratch / "made", 0

        def watch() -> None:
            nonlocal written
            before, written = written, made.stat().st_size
            self._watchdog.check(advanced=written > before, status=progress(written))

        self._watchdog.begin("counting" if self.options else "running")
        self.run([program], remedy="", reading=given, writing=made, watch=watch)
        return made

    def executions(self, program: Program, case: bytes, stack_size: int) -> list[Executions]:
        """Of each call. The first has what comes before it too."""
        log = ExecutionLog(program.layout.caller)
        with log.recording(self.scratch, program.layout.code) as self.options:
            program.infer([case], stack_size)
        self.options, (before, *calls) = (), log.parts
        if len(calls) != len(program.layout.calls) or not before:
            raise UserError("This QEMU's log can't be read.", "See docs/emulator.md for another.")
        return [before + calls[0], *calls[1:]] if calls else [before]


def _count(runner: LibraryRunner, program: Program, run: Run, stack_size: int) -> Outcome:
    by_call = runner.executions(program, library.read_cases(run)[0], stack_size)
    total = Executions()
    for executions in by_call:
        total.update(executions)
    outcome, estimated = Outcome(metrics=measured(kernel_instructions=total.total())), None
    try:
        estimator = cycles.Estimator(run.emulator.llvm_mca, Target.of(run.emulator.target_flags))
        estimated = estimator.estimate(estimator.disassemble(runner.qemu.guest), total)
        outcome.metrics |= measured(estimated_cycles=estimated.of(total))
        outcome.estimate = estimated.estimate
    except cycles.NoEstimate as error:
        outcome.note = error.cause

    kernels: collections.Counter[str] = collections.Counter()
    layers: dict[str, Layer] = {}
    for call, executions in zip(program.layout.calls, by_call, strict=False):
        kernels[call.kernel] += executions.total()
        layer = layers.setdefault(call.layer, Layer(call.layer, 0, 0))
        layer.instructions += executions.total()
        layer.multiply_accumulates += call.multiply_accumulates
        if estimated:
            layer.estimated_cycles = (layer.estimated_cycles or 0) + estimated.of(executions)
    outcome.dispatch_instructions, outcome.layers = dict(kernels.most_common()), [*layers.values()]
    return outcome


def emulate(run: Run, built: BuiltLibrary, scratch: Path) -> Outcome:
    program = Program(runner := LibraryRunner(run, built.image, scratch), built)
    # The outputs that are checked come from a run with no more RAM than the result states.
    stack_size = library.infer_cases(runner, run)

    def measure() -> Outcome:
        outcome = _count(runner, program, run, stack_size)
        ram = program.layout.arena_size + program.layout.data_size + stack_size
        outcome.metrics |= measured(ram=ram, stack_size=stack_size)
        if run.dataset:
            samples = Dataset.read(run.dataset).samples(run.dataset)
            answers = program.infer(samples, stack_size + library.SPARE_STACK_BYTES)
            accuracy.score(outcome, run.dataset, b"".join(each[0] for each in answers))
        return outcome

    outcome = checking.measure_if_correct(run, scratch, measure)
    runner.qemu.sign(outcome, run.emulator, runner.cpu)
    return outcome
