"""Sends the rules' requests in the rules' order, for whatever builds a model without Bazel."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from iree_bench.contracts import building
from iree_bench.contracts.running import BuiltLibrary, Emulator, GpuEmulator, OnHardware, Run
from iree_bench.contracts.workload import Generation
from iree_bench.devices import kinds
from iree_bench.devices.device import Device, Unlocked
from iree_bench.emulator import emulation, gpu_emulation
from iree_bench.emulator.library import LibraryRunner
from iree_bench.harness import checking, setup
from iree_bench.results.checks import Check
from iree_bench.runtime.stage_programs import Stage
from iree_bench.stages import caller, compile
from iree_bench.tables.presets import LIBRARY_FLAGS, PRESETS


class PresetStep(NamedTuple):
    stage: Stage
    name: str
    architecture: str
    cpu_target: Path | None  # Without a CPU, a preset has only its flags.


class LibraryStep(NamedTuple):
    stage: Stage
    builtins: Path
    prefix: str = "model"


@dataclasses.dataclass(frozen=True)
class Recipe:
    """What an iree_module or an iree_cc_library does to an import."""

    compiler: Path
    platform_flags: Sequence[str]
    own_flags: Sequence[str] = ()
    linker: Path | None = None
    preset: PresetStep | None = None
    library: LibraryStep | None = None
    repairs: bool = True

    @property
    def flags(self) -> list[str]:
        given = {flag.partition("=")[0] for flag in [*self.platform_flags, *self.own_flags]}
        usual = PRESETS[self.preset.name].flags if self.preset else []
        kept = [flag for flag in usual if flag.partition("=")[0] not in given]
        return [*self.platform_flags, *LIBRARY_FLAGS * bool(self.library), *kept, *self.own_flags]

    def request(self, mlir: Path, metadata: Path, folder: Path) -> building.Compile:
        """Applies any preset, and returns the request that compiles into the folder."""
        imported, preset, library = mlir, self.preset, self.library
        given: dict[str, Any] = {"metadata": metadata, "flags": self.flags, "repairs": self.repairs}
        if preset and preset.cpu_target:
            preset.stage(
                building.Preset(
                    name=preset.name,
                    architecture=preset.architecture,
                    cpu_target=preset.cpu_target,
                    is_serial=bool(library),
                    mlir=imported,
                    output=(mlir := folder / "preset.mlirbc"),
                    report=folder / "preset.json",
                    **given,
                )
            )
        given |= {"mlir": mlir, "compiler": self.compiler, "report": folder / "report.json"}
        if not library:
            return building.Compile(output=folder / "model.vmfb", linker=self.linker, **given)
        return building.Library(
            imported=imported,
            prefix=library.prefix,
            builtins=library.builtins,
            output=folder / "model.elf",
            archive=folder / f"lib{library.prefix}.a",
            header=folder / f"{library.prefix}.h",
            layout=folder / "layout.json",
            layers=folder / "layers.json",
            **given,
        )

    def compile(self, request: building.Compile) -> None:
        (self.library.stage if self.library else compile.answer)(request)

    def build(self, mlir: Path, metadata: Path, folder: Path) -> building.Compile:
        """Returns the request that it answered, which has the paths of the outputs."""
        self.compile(request := self.request(mlir, metadata, folder))
        return request


def running(compiled: building.Compile, like: Run) -> Run:
    """A run of what was compiled. It compiles any caller that the work takes."""
    vmfb, metadata = compiled.output, compiled.metadata
    if isinstance(compiled, building.Library):
        return replace(like, built=BuiltLibrary(vmfb, metadata, compiled.layout))
    run = like.with_vmfb(vmfb).with_module(metadata=metadata)
    if not (run.dataset or isinstance(run.work, Generation)):
        return run
    given: dict[str, Any] = {"compiler": compiled.compiler, "metadata": metadata, "vmfb": vmfb}
    output = vmfb.with_name("caller.vmfb")
    caller.answer(building.Caller(workload=run.work, output=output, **given))
    return run.with_module(caller=output)


def shared_device(run: Run, scratch: Path) -> Device:
    """The emulator, or else this machine, which other programs may use meanwhile."""
    if not isinstance(run.place, Emulator):
        return Unlocked(scratch)
    if isinstance(run.built, BuiltLibrary):
        return LibraryRunner(run, run.built.image, scratch)
    return emulation.make_runner(run, scratch)


def check(run: Run, scratch: Path) -> Check:
    if isinstance(run.place, GpuEmulator):
        checked = gpu_emulation.emulate(run.without_dataset(), scratch).check
        assert checked
        return checked
    if isinstance(run.place, Emulator) or run.place == OnHardware():
        return checking.check(shared_device(run, scratch), run)
    with kinds.holding(run.place.settings, setup.cpu_features(run)) as device:
        vmfb = run.module.vmfb
        return checking.check(device, run, lambda *given: setup.set_up(device, vmfb, *given)[0])
