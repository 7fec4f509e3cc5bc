"""Checks a module under QEMU, and counts its instructions in the same runs."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench import process
from iree_bench.emulator import isa, qemu, trace, vmfb
from iree_bench.emulator.bridged import BridgedRunner
from iree_bench.emulator.runner import Machine, Runner
from iree_bench.emulator.watchdog import Watchdog
from iree_bench.emulator.whole_runtime import WholeRuntimeRunner
from iree_bench.errors import UserError
from iree_bench.results.measurements import Metric
from iree_bench.run import checking
from iree_bench.run.commands import Invocation
from iree_bench.run.outcome import Outcome
from iree_bench.run.runtime import Runtime, memory_metrics

_NO_COUNT = (
    "There is no instruction count, since this QEMU can't load the counting plugin. To get one,"
    " use Debian 12's qemu-user, which bazelw installs with IREE_BENCH_BOOTSTRAP=packages."
)


@dataclasses.dataclass(frozen=True)
class Device:
    """The platform, and the iree_device that emulates it."""

    architecture: str
    qemu: Path
    parts: Path
    platform_cpu: str = ""  # LLVM's name, if it tells the whole story.
    platform_sample: Path | None = None  # RISC-V: a module built with the platform's flags alone.
    qemu_cpu: str | None = None
    own_runtime: bool = False
    sysroot: Sequence[Path] = ()
    stall_seconds: float = 1800


def _check_bridgeable(module: Path, architecture: str) -> None:
    if module.stat().st_size > trace.ARENA_BYTES:
        raise trace.too_large()
    found = vmfb.Module(module.read_bytes()).architecture
    if found not in (None, architecture):
        raise UserError(
            f"The module is for {found}, and its platform is {architecture}.",
            "Set the triple in an iree_platform, and not in flags.",
        )


def _machine(device: Device) -> Machine:
    program = qemu.Qemu(device.qemu, device.parts / f"guest_{device.architecture}")
    if device.qemu_cpu:
        cpu = device.qemu_cpu
    elif device.platform_sample:
        extensions = isa.riscv_extensions(device.platform_sample.read_bytes())
        cpu = program.riscv_cpu(device.architecture, extensions)
    else:
        cpu = program.named_cpu(device.platform_cpu)
    program.check_cpu(cpu)
    return Machine(device.architecture, program, cpu, device.parts)


def make_runner(device: Device, invocation: Invocation, target: str, scratch: Path) -> Runner:
    """Raises a UserError for a module that the device can't run."""
    if not device.own_runtime:
        _check_bridgeable(invocation.vmfb, device.architecture)
    shared = _machine(device), Watchdog(target, device.stall_seconds), scratch
    if device.own_runtime:
        return WholeRuntimeRunner(*shared, invocation.vmfb, device.sysroot)
    return BridgedRunner(*shared, invocation.vmfb, invocation.threads)


class _Counter(checking.Meter):
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def adapt(self, runtime: Runtime, invocation: Invocation) -> Invocation:
        return invocation.counting_memory(map_module=self._runner.can_map_module)

    def watch(self, number: int, count: int, infer: Callable[[], process.Finished]) -> None:
        self._runner.watchdog.begin(f"input {number + 1} of {count}")
        finished = infer()
        if number == 0:
            self._memory = memory_metrics(finished)
            self._whole = self._runner.counts() if self._runner.can_count else None

    def measure(self, runtime: Runtime, checked: Invocation, outputs: Sequence[Path]) -> Outcome:
        outcome = Outcome(metrics=self._memory if checked.shows_all_memory else {})
        if self._whole is None:
            outcome.note = _NO_COUNT
            return outcome
        self._runner.watchdog.begin("loading alone")
        runtime.load_only(checked)
        loading, repeats = self._runner.counts(), int(checked.dispatch_repeats or 1)
        counts = self._whole.per_inference(loading, repeats)
        outcome.metrics["kernel_instructions"] = Metric("count", [counts.total])
        outcome.metrics["init_instructions"] = Metric("count", [loading.total // repeats])
        if counts.critical_path is not None:
            outcome.metrics["modelled_critical_path"] = Metric("count", [counts.critical_path])
        outcome.dispatch_instructions = counts.by_kernel
        return outcome


def emulate(
    runner: Runner,
    tools: Runtime,
    invocation: Invocation,
    reference: Path,
    input_count: int | None = None,
) -> Outcome:
    outcome = checking.check_then_measure(
        runner, _Counter(runner), tools, invocation, reference, input_count
    )
    outcome.versions["emulator"] = runner.machine.qemu.version()
    outcome.emulated_cpu = runner.machine.cpu
    return outcome
