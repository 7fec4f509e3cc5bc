"""Runs a CUDA module on the stock runtime, with a stand-in for NVIDIA's driver library."""

import contextlib
import enum
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from iree_bench.base import files, process
from iree_bench.base.errors import Interruption, UserError, listing
from iree_bench.contracts.faults import FaultError
from iree_bench.contracts.gpu import TRANSLATION_FILE, Translate, Translation
from iree_bench.contracts.running import GpuEmulator, Run
from iree_bench.devices.device import Device
from iree_bench.emulator.watchdog import Watchdog
from iree_bench.runtime.stage_programs import as_program

FAULT_REMEDY = (
    "A real GPU may hide this. `bench diagnose` on this target finds the node or the flag that"
    " causes it."
)
_ON_A_GPU = "Run it on a real GPU."
_X86_FEATURES = {"avx2", "bmi2", "f16c", "fma"}  # The translated kernels use them.


class Variation(enum.Enum):
    """What PTX leaves open. Each value is its variable in tools/emulator/cuda/driver.c."""

    REORDERED = "EMULATOR_REORDERED"
    OTHER_UNDEFINED = "EMULATOR_OTHER_UNDEFINED"
    DIGESTS = "EMULATOR_DIGESTS"


class Launch(NamedTuple):
    kernel: str
    instructions: int
    global_bytes: int
    digest: int  # Of the buffers that it wrote to, if that was asked for.


def _fault(fields: list[str]) -> UserError:
    match fields:
        case ["fault", kernel, cause]:
            return UserError(f"{kernel} {cause}.", FAULT_REMEDY)
        case ["full"]:
            return Interruption("The memory ran out.", f"Use a smaller batch. {_ON_A_GPU}")
        case _:
            return UserError(f"The emulator can't run this module: {fields[-1]}.", _ON_A_GPU)


def _check_cpu() -> None:
    """Otherwise the kernels would crash, and that would be cached as the module's fault."""
    is_x86 = platform.machine() == "x86_64"
    if is_x86 and (lacking := _X86_FEATURES - {*Path("/proc/cpuinfo").read_text().split()}):
        raise Interruption(
            f"Emulating CUDA needs {listing(sorted(lacking))}, which this machine's CPU lacks.",
            "Run it on a machine that has x86-64-v3.",
        )


class GpuRunner(Device):
    def __init__(self, run: Run, scratch: Path) -> None:
        assert isinstance(run.place, GpuEmulator)
        _check_cpu()
        self.scratch, self._driver = scratch, run.place.driver
        self.watchdog = Watchdog(run.target, run.place.stall_seconds)
        self._kernels = run.place.kernels or scratch / "kernels"
        if not run.place.kernels:
            as_program(run.place.translator)(Translate(vmfb=run.module.vmfb, output=self._kernels))
        self.translation = files.read_json(self._kernels / TRANSLATION_FILE, Translation)
        if self.translation.fault:
            raise FaultError(self.translation.fault)
        self._trace = scratch / "trace"
        self._variations: tuple[Variation, ...] = ()
        self.launches: list[Launch] = []  # Those of the last run.

    @contextlib.contextmanager
    def varied(self, *variations: Variation) -> Iterator[None]:
        self._variations = variations
        try:
            yield
        finally:
            self._variations = ()

    def _read_trace(self) -> None:
        """Raises the fault that ended the run, if there is one."""
        lines = self._trace.read_text().split("\n")[len(self.launches) : -1]
        for fields in (line.split("\t") for line in lines):
            if fields[0] != "launch":
                raise _fault(fields) from None
            self.launches.append(Launch(fields[1], *map(int, fields[2:])))

    def _watch(self) -> None:
        before = len(self.launches)
        self._read_trace()
        count = len(self.launches)
        self.watchdog.check(advanced=count > before, status=f"launch {count + 1}")

    def run(self, command: process.Command, *, remedy: str) -> process.Finished:
        self._trace.write_bytes(b"")
        self.launches = []
        environment = {each.value: "1" for each in self._variations} | {
            "EMULATOR_KERNELS": str(self._kernels.absolute()),
            "EMULATOR_TRACE": str(self._trace),
            "LD_LIBRARY_PATH": str(self._driver.parent.absolute()),
        }
        try:
            return process.run(command, remedy=remedy, environment=environment, watch=self._watch)
        finally:
            self._read_trace()
