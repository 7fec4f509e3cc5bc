"""What all real devices share: one holder at a time, the probe, and the cores to pin to."""

import abc
import shlex
import socket
import time
from collections.abc import Callable, Mapping, Set
from contextlib import AbstractContextManager
from pathlib import Path
from typing import ClassVar

from iree_bench.base import process
from iree_bench.base.errors import Interruption, listing
from iree_bench.contracts.hardware import HardwareSettings
from iree_bench.devices import cores, facts, features, lock
from iree_bench.devices.device import Device
from iree_bench.devices.facts import Facts

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


class Hardware(Device):
    is_remote: ClassVar[bool] = False
    facts: Facts
    folder: str  # Where lock.sh makes the folder for our files.

    def __init__(self, settings: HardwareSettings, features: Set[str] = frozenset()) -> None:
        """`features` are those of the CPU that the platform's code may use."""
        self.settings, self.features = settings, features
        self.name = f"the device {settings.hardware}"
        self.pinned: list[int] = []
        self._lock: lock.DeviceLock | None = None

    @abc.abstractmethod
    def shell_command(self, script: str, *, is_first: bool = False) -> list[str]:
        """Runs a line of `sh` on the device, and passes on its streams and its exit code."""

    @property
    @abc.abstractmethod
    def reaching_remedy(self) -> str: ...

    @abc.abstractmethod
    def run(
        self, command: process.Command, *, remedy: str, environment: Mapping[str, str] = {}
    ) -> process.Finished: ...

    @abc.abstractmethod
    def forwarding(self, port: int) -> AbstractContextManager[int]:
        """Gives a port of this machine's loopback that leads to this one of the device's."""

    def take(self) -> None:
        silence = self.settings.silence_seconds
        script = shlex.join(["exec", "sh", "-c", lock.SCRIPT, "sh", self.folder, str(silence)])
        command = self.shell_command(script, is_first=True)
        self._lock = lock.DeviceLock(command, self.name, silence, self.reaching_remedy)
        self.scratch = self._lock.take()
        self.facts = Facts.parse(self.shell(facts.PROBE))

    def clean_up(self) -> None:
        if self._lock:
            self._lock.release()

    def _watcher(self, name: str, held: lock.DeviceLock) -> Callable[[], None]:
        limit = self.settings.stall_seconds
        deadline = time.monotonic() + limit

        def watch() -> None:
            held.check()
            if time.monotonic() > deadline:
                raise Interruption(
                    f"{name} was still running after {limit:g} s.",
                    "If it is slow and not hung, raise the iree_device's stall_timeout.",
                )

        return watch

    def _watched(
        self,
        command: process.Command,
        name: str,
        remedy: str,
        environment: Mapping[str, str] = {},
        reading: Path | None = None,
        writing: Path | None = None,
    ) -> process.Finished:
        assert self._lock
        try:
            finished = process.run(
                command,
                name=name,
                remedy=remedy,
                environment=environment,
                watch=self._watcher(name, self._lock),
                reading=reading,
                writing=writing,
            )
        except process.ToolError:
            self._lock.confirm()
            raise
        if self.is_remote:
            self._lock.confirm()
        return finished

    def _in_scratch(self, script: str) -> list[str]:
        """The clean-up finds the processes to end by the folder that they started in."""
        return self.shell_command(f"cd {shlex.quote(str(self.scratch))} || exit\n{script}")

    def shell(self, script: str, reading: Path | None = None, writing: Path | None = None) -> str:
        """What the script prints."""
        name, remedy = f"A command on {self.name}", f"Check its folder {self.scratch.parent}."
        return self._watched(self._in_scratch(script), name, remedy, {}, reading, writing).stdout

    def probe(self) -> None:
        found = self.facts.first("architecture")
        if self.settings.architecture not in (None, found):
            raise Interruption(
                f"The CPU of {self.name} is {found}, and its iree_device says"
                f" {self.settings.architecture}.",
                f"Check {self.settings.how_to_address}, or run another platform there.",
            )
        if lacking := features.missing(self.features, self.facts):
            raise Interruption(
                f"The CPU of {self.name} lacks {listing(lacking)}, which the platform uses.",
                "Choose another platform, or declare an iree_platform with this device's cpu.",
            )

    def pin(self, threads: int | None) -> None:
        """`threads` is None for one on each core."""
        if self.settings.cores:
            self.pinned = cores.choose(self.facts, self.settings.cores, threads)

    @property
    def cores(self) -> list[int]:
        """The cores that the benchmark runs on."""
        return self.pinned or self.facts.cores
