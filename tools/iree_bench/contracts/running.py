"""A run is three choices: what was built, what it does, and where it runs."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from iree_bench.contracts.hardware import HardwareSettings
from iree_bench.contracts.workload import Inference, Workload


class BuiltModule(msgspec.Struct, frozen=True, tag=True):
    """With the runtime that loads it."""

    vmfb: Path
    metadata: Path
    run_module: Path
    benchmark_module: Path
    driver: str = "local-sync"
    threads: int | None = None
    flags: list[str] = []
    dispatch_repeats: str | None = None
    parameters: list[Path] = []  # The import's metadata says which of them the module reads.
    caller: Path | None = None  # What runs it on a data set, or has it generate.


class BuiltLibrary(msgspec.Struct, frozen=True, tag=True):
    image: Path  # The program that it is linked into.
    metadata: Path
    layout: Path


class Emulator(msgspec.Struct, frozen=True, tag=True):
    """A platform, and the iree_device that emulates it."""

    architecture: str
    qemu: Path
    bridge: Path | None = None  # host.so, beside the rest of what tools/emulator builds.
    platform_cpu: str = ""  # LLVM's name, unless features change that CPU.
    platform_sample: Path | None = None  # RISC-V: a module built with the platform's flags alone.
    qemu_cpu: str | None = None
    qemu_origin: str = ""
    own_runtime: bool = False  # Whether the run's two tools are built for the emulated CPU.
    # If they are, the toolchain's two count the instructions.
    host_run_module: Path | None = None
    host_benchmark_module: Path | None = None
    sysroot: list[Path] = []
    stall_seconds: float = 1800
    # If an estimate of cycles is wanted: the flags that select the CPU, and LLVM if there is one.
    target_flags: list[str] = []
    llvm_mca: Path | None = None


class GpuEmulator(msgspec.Struct, frozen=True, tag=True):
    """The emulator, for a CUDA module."""

    driver: Path  # The stand-in for libcuda.so.
    translator: Path  # The stage that makes `kernels`.
    kernels: Path | None = None  # Without them, the run translates its module first.
    stall_seconds: float = 1800


class PeerProgram(msgspec.Struct, frozen=True):
    """A format that has no peer has no tool, or an empty folder."""

    tool: Path | None = None
    model: Path | None = None  # A folder.
    sources: list[Path] = []  # For a peer that reads the model's own files.


class OnHardware(msgspec.Struct, frozen=True, tag=True):
    settings: HardwareSettings = HardwareSettings()
    cpu_target: Path | None = None  # It lists the platform's CPU features.
    peer: PeerProgram | None = None  # If one is to be timed too.
    profile: bool = False
    trace: bool = False
    tracy_benchmark_module: Path | None = None
    tracy_capture: Path | None = None


class Run(msgspec.Struct, frozen=True):
    """All that checking and measuring depend on. A new budget, say, changes nothing here."""

    built: BuiltModule | BuiltLibrary
    reference: Path
    work: Workload = Inference()
    place: Emulator | GpuEmulator | OnHardware = OnHardware()
    input_count: int | None = None
    target: str = ""

    @property
    def dataset(self) -> Path | None:
        return self.work.dataset if isinstance(self.work, Inference) else None

    # The next three are for code that handles only that kind of run.

    @property
    def module(self) -> BuiltModule:
        assert isinstance(self.built, BuiltModule)
        return self.built

    @property
    def emulator(self) -> Emulator:
        assert isinstance(self.place, Emulator)
        return self.place

    @property
    def hardware(self) -> OnHardware:
        assert isinstance(self.place, OnHardware)
        return self.place

    def with_module(self, **changes: Any) -> "Run":
        return replace(self, built=replace(self.module, **changes))

    def with_vmfb(self, vmfb: Path) -> "Run":
        """It drops what was made from the module that it had."""
        place = self.place
        place = replace(place, kernels=None) if isinstance(place, GpuEmulator) else place
        return replace(self.with_module(vmfb=vmfb), place=place)

    def without_dataset(self) -> "Run":
        return replace(self, work=Inference()) if self.dataset else self
