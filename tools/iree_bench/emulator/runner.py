"""What the two ways to emulate have in common."""

from pathlib import Path
from typing import ClassVar

from iree_bench.contracts.running import Run
from iree_bench.devices.device import Device
from iree_bench.emulator import isa, qemu
from iree_bench.emulator.watchdog import Watchdog


class Runner(Device):
    """Runs IREE's tools so that the module's kernels run under QEMU."""

    can_map_module: ClassVar[bool] = True

    def __init__(self, run: Run, scratch: Path) -> None:
        self.emulator = emulator = run.emulator
        self.module, self.architecture, self.scratch = (
            run.module.vmfb,
            emulator.architecture,
            scratch,
        )
        assert emulator.bridge
        self.parts = emulator.bridge.parent  # What tools/emulator builds.
        self.watchdog = Watchdog(run.target, emulator.stall_seconds)
        self.qemu = qemu.Qemu(emulator.qemu, self.parts / f"guest_{self.architecture}")
        self.cpu = self.qemu.cpu_for(emulator)
        self.qemu_command = [str(emulator.qemu), "-cpu", self.cpu]

    def probe(self) -> None:
        qemu.check_vector_length(self.cpu, isa.riscv_extensions(self.module.read_bytes()))
