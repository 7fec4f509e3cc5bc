"""What the two ways to emulate have in common."""

import abc
import dataclasses
from pathlib import Path
from typing import ClassVar

from iree_bench.devices.device import Device
from iree_bench.emulator import isa, qemu
from iree_bench.emulator.counts import Counts
from iree_bench.emulator.watchdog import Watchdog


@dataclasses.dataclass(frozen=True)
class Machine:
    """The emulated one."""

    architecture: str
    qemu: qemu.Qemu
    cpu: str
    parts: Path  # The folder of what tools/emulator builds.


class Runner(Device):
    """Runs IREE's tools so that the module's kernels run under QEMU."""

    plugin_name: ClassVar[str]
    can_map_module: ClassVar[bool] = True

    def __init__(self, machine: Machine, watchdog: Watchdog, scratch: Path, module: Path) -> None:
        self.machine = machine
        self.watchdog = watchdog
        self.scratch = scratch
        self.module = module
        plugin = ["-plugin", str(machine.parts / self.plugin_name)]
        self.can_count = machine.qemu.complaint(*plugin) is None
        self.qemu_command = [str(machine.qemu.program), "-cpu", machine.cpu]
        self.qemu_command += plugin if self.can_count else []

    def probe(self) -> None:
        qemu.check_vector_length(self.machine.cpu, isa.riscv_extensions(self.module.read_bytes()))

    @abc.abstractmethod
    def counts(self) -> Counts:
        """Of the last run, loading included."""
