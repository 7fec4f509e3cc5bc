"""What the two ways to emulate have in common."""

import abc
import dataclasses
from pathlib import Path
from typing import ClassVar

from iree_bench import process
from iree_bench.emulator.counts import Counts
from iree_bench.emulator.qemu import Qemu
from iree_bench.emulator.watchdog import Watchdog


@dataclasses.dataclass(frozen=True)
class Machine:
    """The emulated one."""

    architecture: str
    qemu: Qemu
    cpu: str
    parts: Path  # The folder of what tools/emulator builds.


class Runner(abc.ABC):
    """Runs IREE's tools so that the module's kernels run under QEMU."""

    plugin_name: ClassVar[str]
    can_map_module: ClassVar[bool] = True
    loadable: Path  # The module to give the tools.

    def __init__(self, machine: Machine, watchdog: Watchdog, scratch: Path) -> None:
        self.machine = machine
        self.watchdog = watchdog
        self.scratch = scratch
        plugin = ["-plugin", str(machine.parts / self.plugin_name)]
        self.can_count = machine.qemu.complaint(*plugin) is None
        self.qemu_command = [str(machine.qemu.program), "-cpu", machine.cpu]
        self.qemu_command += plugin if self.can_count else []

    @abc.abstractmethod
    def launch(self, command: process.Command, *, remedy: str) -> process.Finished:
        """Like process.run."""

    @abc.abstractmethod
    def counts(self) -> Counts:
        """Of the last launch, loading included."""
