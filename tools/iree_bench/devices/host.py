"""This machine."""

import contextlib
import os
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from iree_bench.base import process
from iree_bench.devices.hardware import Hardware


class Host(Hardware):
    def take(self) -> None:
        self.name = "this machine"
        self._folder = tempfile.TemporaryDirectory()
        self.folder = self._folder.name
        self._allowed = os.sched_getaffinity(0)
        super().take()

    def clean_up(self) -> None:
        super().clean_up()
        os.sched_setaffinity(0, self._allowed)
        self._folder.cleanup()

    @property
    def reaching_remedy(self) -> str:
        return "Benchmarks need /sys, coreutils and util-linux."

    def shell_command(self, script: str, *, is_first: bool = False) -> list[str]:
        return ["/bin/sh", "-c", script]

    def pin(self, threads: int | None) -> None:
        super().pin(threads)
        if self.pinned:
            os.sched_setaffinity(0, self.pinned)

    def run(
        self, command: process.Command, *, remedy: str, environment: Mapping[str, str] = {}
    ) -> process.Finished:
        return self._watched(command, Path(command[0]).name, remedy, environment)

    def forwarding(self, port: int) -> AbstractContextManager[int]:
        return contextlib.nullcontext(port)
