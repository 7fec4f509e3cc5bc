"""Builds a model as the rules would, and runs it on this machine or under QEMU."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from iree_bench.base import arrays, files
from iree_bench.base.signature import Signature
from iree_bench.contracts.building import Compile
from iree_bench.contracts.running import BuiltLibrary, BuiltModule, Emulator, OnHardware, Run
from iree_bench.devices import features
from iree_bench.devices.device import Device
from iree_bench.devices.facts import Facts
from iree_bench.formats.model import Cases
from iree_bench.harness.library import MAX_STACK_BYTES, Program
from iree_bench.mlir import iree_wheel
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime
from iree_bench.stages import library, pipeline, preset
from iree_bench.tables.architectures import ARCHITECTURES, features_of_target

_RUNFILES = Path(__file__).absolute().parents[2]
_COMPILER = iree_wheel.compiler_tool("iree-compile")
_RUN_TOOLS = [*map(iree_wheel.runtime_tool, ["iree-run-module", "iree-benchmark-module"])]
_STALL_SECONDS = 60

# The right outputs of each case, or a module's, as bytes.
Outputs = list[list[bytes]]


class Platform(msgspec.Struct, frozen=True):
    """As platforms.bzl writes it. Its paths start at the runfiles."""

    name: str
    architecture: str
    cpu: str
    flags: tuple[str, ...]
    is_microcontroller: bool
    builtins: str
    cpu_target: str
    linker: str | None
    sample: str | None

    @property
    def features(self) -> set[str]:
        return features_of_target((_RUNFILES / self.cpu_target).read_text())

    @property
    def has_wide_index(self) -> bool:
        return self.architecture.endswith("64")

    @property
    def is_native(self) -> bool:
        if self.architecture != os.uname().machine:
            return False
        return not features.missing(self.features, Facts.parse(Path("/proc/cpuinfo").read_text()))

    @property
    def is_emulated(self) -> bool:
        return "avx512f" not in self.features  # QEMU lacks those instructions.


@functools.cache
def platforms() -> list[Platform]:
    return files.read_json(_RUNFILES / "tools/fuzz/platforms.json", list[Platform])


class Build(NamedTuple):
    platform: Platform
    preset: str | None = None
    is_library: bool = False

    @property
    def is_stock(self) -> bool:
        return not self.preset and not self.is_library

    @property
    def can_run(self) -> bool:
        platform = self.platform
        if self.is_library:
            return platform.is_emulated
        has_bridge = ARCHITECTURES[platform.architecture].has_bridge
        return platform.is_native or (platform.is_emulated and has_bridge)

    def __str__(self) -> str:
        form = "library" if self.is_library else "module"
        return f"{self.preset or 'default'} {form} for {self.platform.name}"


def recipe(build: Build) -> pipeline.Recipe:
    platform, preset_step, library_step = build.platform, None, None
    if build.preset:
        target = platform.architecture, _RUNFILES / platform.cpu_target
        preset_step = pipeline.PresetStep(preset.answer, build.preset, *target)
    if build.is_library:
        library_step = pipeline.LibraryStep(library.answer, _RUNFILES / platform.builtins)
    linker = _RUNFILES / platform.linker if platform.linker else None
    return pipeline.Recipe(_COMPILER, platform.flags, (), linker, preset_step, library_step)


def _emulator(platform: Platform) -> Emulator:
    (qemu,) = _RUNFILES.parent.glob(f"*iree_bench_qemu/bin/qemu-{platform.architecture}")
    return Emulator(
        platform.architecture,
        qemu,
        bridge=_RUNFILES / "tools/emulator/host.so",
        platform_cpu=platform.cpu,
        platform_sample=_RUNFILES / platform.sample if platform.sample else None,
        stall_seconds=_STALL_SECONDS,
    )


def _run_module(device: Device, vmfb: Path, signature: Signature, cases: Cases) -> Outputs:
    (module,), answers = device.put([vmfb]), []
    runtime = Runtime(_RUN_TOOLS[0], _RUN_TOOLS[1], device.run)
    outputs = [device.scratch / f"output{at}.bin" for at in range(len(signature.outputs))]
    for case in cases:
        inputs = []
        for at, (tensor, array) in enumerate(zip(signature.inputs, case, strict=True)):
            arrays.write_raw(path := device.scratch / f"input{at}.bin", array)
            inputs.append(f"{tensor.type}=@{path}")
        runtime.infer(Invocation(module, signature.function, inputs), outputs)
        answers.append([path.read_bytes() for path in outputs])
    return answers


def run(compiled: Compile, build: Build, signature: Signature, cases: Cases) -> Outputs:
    module = BuiltModule(Path(), Path(), _RUN_TOOLS[0], _RUN_TOOLS[1], threads=1)
    is_native = build.platform.is_native and not build.is_library
    like = Run(module, Path(), place=OnHardware() if is_native else _emulator(build.platform))
    described = pipeline.running(compiled, like)
    device = pipeline.shared_device(described, compiled.output.parent)
    if isinstance(described.built, BuiltLibrary):
        given = [b"".join(array.tobytes() for array in case) for case in cases]
        return Program(device, described.built).infer(given, MAX_STACK_BYTES)
    return _run_module(device, compiled.output, signature, cases)
