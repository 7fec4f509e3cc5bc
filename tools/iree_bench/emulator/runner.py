"""What the two ways to emulate have in common."""

from pathlib import Path
from typing import ClassVar

from iree_bench.contracts.benchmark import Emulator, Run
from iree_bench.devices.device import Device
from iree_bench.emulator import isa, qemu
from iree_bench.emulator.watchdog import Watchdog


def _cpu(emulator: Emulator, program: qemu.Qemu) -> str:
    if emulator.qemu_cpu:
        return emulator.qemu_cpu
    if emulator.platform_sample:
        extensions = isa.riscv_extensions(emulator.platform_sample.read_bytes())
        return program.riscv_cpu(emulator.architecture, extensions)
    return program.named_cpu(emulator.platform_cpu)


class Runner(Device):
    """Runs IREE's tools so that the module's kernels run under QEMU."""

    can_map_module: ClassVar[bool] = True

    def __init__(self, run: Run, emulator: Emulator, scratch: Path) -> None:
        self.module, self.architecture, self.scratch = run.vmfb, emulator.architecture, scratch
        self.parts = emulator.bridge.parent  # What tools/emulator builds.
        self.watchdog = Watchdog(run.target, emulator.stall_seconds)
        self.qemu = qemu.Qemu(emulator.qemu, self.parts / f"guest_{self.architecture}")
        self.cpu = _cpu(emulator, self.qemu)
        self.qemu.check_cpu(self.cpu)
        self.qemu_command = [str(emulator.qemu), "-cpu", self.cpu]

    def probe(self) -> None:
        qemu.check_vector_length(self.cpu, isa.riscv_extensions(self.module.read_bytes()))
