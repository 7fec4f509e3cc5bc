"""Checks and measures an iree_cc_library, in the program of firmware/c/program.c."""

import collections
import contextlib
import signal
import struct
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from iree_bench.base import files, process
from iree_bench.base.errors import UserError
from iree_bench.check import manifest
from iree_bench.check.dataset import Dataset
from iree_bench.contracts.benchmark import Run
from iree_bench.contracts.library import ALIGNMENT, Layout, Place
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.target import Target
from iree_bench.emulator import cycles, qemu
from iree_bench.emulator.execution_log import ExecutionLog, Executions
from iree_bench.emulator.watchdog import Watchdog
from iree_bench.harness import accuracy, checking
from iree_bench.harness.outcome import Outcome
from iree_bench.results.estimates import Layer
from iree_bench.results.measurements import measured

# The stack with which the depth is found.
MAX_STACK_BYTES = 8 << 20
# A data set gets this much more, since a routine for floats may take a deeper path on it.
_SPARE_STACK_BYTES = 4096
_DEPTH = struct.Struct("<I")
_WORD = 4


class OutOfBounds(UserError):  # noqa: N818
    def __init__(self) -> None:
        super().__init__(
            "The library touched memory outside its arena and its stack.",
            "Suspect the compiler, or an input that is used as an index and is out of range.",
        )


def _gaps(kept: Iterable[Place], size: int) -> Iterator[Place]:
    """The whole words of an arena that lie outside these places."""
    start = 0
    for place in [*sorted(kept, key=lambda each: each.offset), Place(size, 0)]:
        yield Place(start, max(place.offset - start, 0) // _WORD * _WORD)
        start = -(-(place.offset + place.size) // _WORD) * _WORD


class Program:
    def __init__(self, run: Run, scratch: Path, state: Collection[int] = ()) -> None:
        """`state` has the positions of the inputs that the library keeps, and the cases lack."""
        assert run.emulator
        assert run.layout
        self.layout = files.read_json(run.layout, Layout)
        self.qemu = qemu.Qemu(run.emulator.qemu, run.vmfb)
        self.cpu = self.qemu.cpu_for(run.emulator)
        self._watchdog = Watchdog(run.target, run.emulator.stall_seconds)
        self._scratch, self._state = scratch, state

    def _run(
        self, cases: Iterable[bytes], stack_size: int, options: Sequence[str], *, measures: bool
    ) -> Iterator[list[bytes]]:
        """Each case's outputs, and then the stack's depth if it measures that."""
        layout, given, made = self.layout, self._scratch / "given", self._scratch / "made"
        inputs = [each for index, each in enumerate(layout.inputs) if index not in self._state]
        gaps = [*_gaps((layout.inputs[index] for index in self._state), layout.arena_size)]
        places = inputs, layout.outputs, gaps
        words = [layout.arena_size, measures, bool(self._state), *map(len, places)]
        words += [x for listed in places for each in listed for x in (each.offset, each.size)]
        count, written = 0, 0
        with given.open("wb") as file:
            file.write(struct.pack(f"<i{len(words)}I", stack_size, *words))
            for case in cases:
                file.write(b"\0" + case)
                count += 1
        sizes = [each.size for each in layout.outputs] + [_DEPTH.size] * measures

        def watch() -> None:
            nonlocal written
            before, written = written, made.stat().st_size
            status = f"input {written // max(sum(sizes), 1) + 1} of {count}"
            self._watchdog.check(advanced=written > before, status=status)

        self._watchdog.begin("counting" if options else "running")
        command: process.Command = [self.qemu.program, "-cpu", self.cpu, *options, self.qemu.guest]
        try:
            process.run(command, remedy="", reading=given, writing=made, watch=watch)
        except process.ToolError as error:
            if error.status == -signal.SIGSEGV:
                raise OutOfBounds from error
            if error.status == -signal.SIGILL:
                raise UserError(
                    f"The library has an illegal instruction for the CPU {self.cpu}.",
                    "Declare the extension in the iree_platform, or set the device's qemu_cpu.",
                ) from error
            raise
        with made.open("rb") as answers:
            yield from ([*map(answers.read, sizes)] for _ in range(count))

    def stack_depth(self, cases: Iterable[bytes]) -> int:
        """The deepest, rounded up so that the arena after it is aligned."""
        runs = self._run(cases, MAX_STACK_BYTES, [], measures=True)
        depth: int = max(_DEPTH.unpack(each[-1])[0] for each in runs)
        return -(-depth // ALIGNMENT) * ALIGNMENT

    def infer(
        self, cases: Iterable[bytes], stack_size: int, options: Sequence[str] = ()
    ) -> list[list[bytes]]:
        return [*self._run(cases, stack_size, options, measures=False)]

    def infer_in_least_ram(self, cases: Sequence[bytes]) -> tuple[int, list[list[bytes]]]:
        """Returns the stack's size too."""
        depth = self.stack_depth(cases)
        # A kernel may align its frame to a long vector, so the depth varies with the address.
        for size in range(depth, depth + _SPARE_STACK_BYTES, ALIGNMENT):
            with contextlib.suppress(OutOfBounds):
                return size, self.infer(cases, size)
        raise OutOfBounds

    def executions(self, case: bytes, stack_size: int) -> list[Executions]:
        """Of each call. The first has what comes before it too."""
        log = ExecutionLog(self.layout.caller)
        with log.recording(self._scratch, self.layout.code) as options:
            self.infer([case], stack_size, options)
        before, *calls = log.parts
        if len(calls) != len(self.layout.calls) or not before:
            raise UserError("This QEMU's log can't be read.", "See docs/emulator.md for another.")
        return [before + calls[0], *calls[1:]] if calls else [before]


def read_cases(run: Run, left_out: Collection[int] = ()) -> list[bytes]:
    cases = manifest.Reference.read(run.reference, run.input_count).cases
    return [
        b"".join(
            manifest.input_file(run.reference, number, index).read_bytes()
            for index in range(len(case.inputs))
            if index not in left_out
        )
        for number, case in enumerate(cases)
    ]


def _count(program: Program, run: Run, case: bytes, stack_size: int) -> Outcome:
    assert run.emulator
    by_call, total = program.executions(case, stack_size), Executions()
    for executions in by_call:
        total.update(executions)
    outcome, estimated = Outcome(metrics=measured(kernel_instructions=total.total())), None
    try:
        estimator = cycles.Estimator(run.emulator.llvm_mca, Target.of(run.emulator.target_flags))
        estimated = estimator.estimate(estimator.disassemble(run.vmfb), total)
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


def emulate(run: Run, scratch: Path) -> Outcome:
    assert run.emulator
    state = [each.input for each in files.read_json(run.metadata, Metadata).state]
    stream, program = Program(run, scratch, state), Program(run, scratch)
    # The outputs that are checked come from a run with no more RAM than the result states.
    stack_size, by_case = stream.infer_in_least_ram(read_cases(run, state))
    for number, outputs in enumerate(by_case):
        for index, output in enumerate(outputs):
            manifest.output_file(scratch, number, index).write_bytes(output)

    def measure() -> Outcome:
        outcome = _count(program, run, read_cases(run)[0], stack_size)
        ram = program.layout.arena_size + program.layout.data_size + stack_size
        outcome.metrics |= measured(ram=ram, stack_size=stack_size)
        if run.dataset:
            samples = Dataset.read(run.dataset).samples(run.dataset)
            answers = program.infer(samples, stack_size + _SPARE_STACK_BYTES)
            accuracy.score(outcome, run.dataset, b"".join(each[0] for each in answers))
        return outcome

    outcome = checking.measure_if_correct(run, scratch, measure)
    program.qemu.sign(outcome, run.emulator, program.cpu)
    return outcome
