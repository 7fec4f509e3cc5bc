"""The stock runtime runs on the host, and hands each workgroup to QEMU."""

import collections
import contextlib
import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import UserError
from iree_bench.contracts.running import Run
from iree_bench.emulator import counts, trace, vmfb
from iree_bench.emulator.runner import Runner


def _check_bridgeable(module: Path, architecture: str) -> None:
    if module.stat().st_size > trace.ARENA_BYTES:
        raise trace.too_large()
    found = vmfb.Module(module.read_bytes()).architecture
    if found not in (None, architecture):
        raise UserError(
            f"The module is for {found}, and its platform is {architecture}.",
            "Set the triple in an iree_platform, and not in flags.",
        )


class BridgedRunner(Runner):
    # Guests see only the heap. It is aligned so that constants are used in place all the same.
    can_map_module = False

    def __init__(self, run: Run, scratch: Path) -> None:
        _check_bridgeable(run.module.vmfb, run.emulator.architecture)
        super().__init__(run, scratch)
        self._threads, self._dispatches_last_time = run.module.threads, 0
        self.workers = run.module.threads or len(
            os.sched_getaffinity(0)
        )  # local-sync uses every core.
        self.cpu_seconds: collections.Counter[str] = collections.Counter()

    def put(self, files: Sequence[Path], spare_bytes: int = 0) -> list[Path]:
        """Replaces the module with a copy whose kernels are stubs."""
        stubbed = self.scratch / "for_host.vmfb"
        stub = (self.parts / "stub.so").read_bytes()
        stubbed.write_bytes(vmfb.Module(self.module.read_bytes()).for_host(stub))
        return [stubbed if file == self.module else file for file in files]

    def _environment(self) -> dict[str, str]:
        command = [*self.qemu_command, str(self.qemu.guest)]
        return {
            "LD_PRELOAD": str(self.parts / "host.so"),
            "TMPDIR": str(self.scratch),  # The runtime writes each stub there to load it.
            "BRIDGE_MODULE": str(self.module),
            "EMULATOR_TRACE": str(self._trace.path),
            "BRIDGE_WORKERS": str(self.workers),
            **({} if self._threads else {"BRIDGE_FAN_OUT": "1"}),
            **{f"BRIDGE_ARGUMENT_{index}": word for index, word in enumerate(command)},
        }

    def _watch(self) -> None:
        advanced = self._trace.read()
        total = f" of {self._dispatches_last_time}" if self._dispatches_last_time else ""
        status = f"dispatch {self._trace.dispatch_count}{total}"
        self.watchdog.check(advanced=advanced, status=status)

    def run(self, command: process.Command, *, remedy: str) -> process.Finished:
        self._trace = trace.Trace(self.scratch / "trace")
        try:
            finished = process.run(
                command, remedy=remedy, environment=self._environment(), watch=self._watch
            )
        except process.ToolError as error:
            self._trace.read()
            fault = self._trace.fault(self.architecture, self.cpu, error.summary)
            raise fault or error from None
        self._trace.read()
        self._dispatches_last_time = self._trace.dispatch_count
        self.cpu_seconds.update(self._trace.cpu_seconds)
        return finished

    @contextlib.contextmanager
    def untouched(self, options: Sequence[str]) -> Iterator[None]:
        """Meanwhile one QEMU, with these options, runs the kernels without making them count."""
        before = self.qemu, self.qemu_command, self.workers
        guest = self.parts / f"uncounted_{self.architecture}"
        self.qemu, self.workers = dataclasses.replace(self.qemu, guest=guest), 1
        self.qemu_command = [*self.qemu_command, *options]
        try:
            yield
        finally:
            self.qemu, self.qemu_command, self.workers = before

    def counts(self) -> counts.Counts:
        """The instruction counts of the last run, which include loading the module."""
        return counts.count(self._trace.workgroups, self._threads)
