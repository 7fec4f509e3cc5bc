"""Builds a model as the rules would, and runs it on this machine or under QEMU."""

import dataclasses
import functools
import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from iree_bench.base import arrays, files
from iree_bench.base.signature import Signature
from iree_bench.compile import compiler
from iree_bench.contracts.benchmark import Emulator, Run
from iree_bench.contracts.model import Metadata
from iree_bench.devices import features
from iree_bench.devices.device import Device, Unlocked
from iree_bench.devices.facts import Facts
from iree_bench.emulator import library as emulated_library
from iree_bench.emulator.bridged import BridgedRunner
from iree_bench.firmware import library
from iree_bench.importers import iree_wheel
from iree_bench.importers.model import Cases
from iree_bench.presets import rewriting
from iree_bench.presets.kernels import cpus
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime
from iree_bench.tables.architectures import ARCHITECTURES, features_of_target
from iree_bench.tables.presets import PRESETS

_RUNFILES = Path(__file__).absolute().parents[2]
_COMPILER = iree_wheel.compiler_tool("iree-compile")
_RUN_TOOLS = [*map(iree_wheel.runtime_tool, ["iree-run-module", "iree-benchmark-module"])]
_LIBRARY_FLAGS = [
    "--iree-llvmcpu-debug-symbols=false",
    "--iree-scheduling-optimize-bindings=false",
]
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


def _with_preset(build: Build, mlir: Path, metadata: Metadata, folder: Path) -> Path:
    if not build.preset:
        return mlir
    cpu = cpus.describe(build.platform.architecture, build.platform.features)
    rewriting.rewrite(
        mlir,
        metadata.flags_with([]),
        rewritten := folder / "preset.mlirbc",
        dataclasses.replace(cpu, is_serial=build.is_library),
        is_compact=PRESETS[build.preset].is_compact,
    )
    return rewritten


def compile_into(folder: Path, build: Build, imported: Path, metadata: Metadata) -> None:
    platform, mlir = build.platform, _with_preset(build, imported, metadata, folder)
    own_flags = PRESETS[build.preset].flags if build.preset else []
    flags = metadata.flags_with([*platform.flags, *_LIBRARY_FLAGS * build.is_library, *own_flags])
    if build.is_library:
        builtins = _RUNFILES / platform.builtins
        request = library.Request(_COMPILER, mlir, imported, metadata, flags, "model", builtins)
        names = ["libmodel.a", "model.h", "program", "layout.json", "layers.json"]
        library.build(request, library.Outputs(*(folder / name for name in names)))
    else:
        if platform.linker:
            flags = [*flags, f"--iree-llvmcpu-embedded-linker-path={_RUNFILES / platform.linker}"]
        compiler.run(_COMPILER, mlir, flags, [f"-o={folder / 'program'}"])


def _described(platform: Platform, folder: Path) -> Run:
    (qemu,) = _RUNFILES.parent.glob(f"*iree_bench_qemu/bin/qemu-{platform.architecture}")
    emulator = Emulator(
        platform.architecture,
        qemu,
        bridge=_RUNFILES / "tools/emulator/host.so",
        platform_cpu=platform.cpu,
        platform_sample=_RUNFILES / platform.sample if platform.sample else None,
        stall_seconds=_STALL_SECONDS,
    )
    run_module, benchmark_module = _RUN_TOOLS
    return Run(
        target=platform.name,
        vmfb=folder / "program",
        metadata=folder / "unused",
        reference=folder / "unused",
        run_module=run_module,
        benchmark_module=benchmark_module,
        driver="local-sync",
        threads=1,
        layout=folder / "layout.json",
        emulator=emulator,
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


def run_from(folder: Path, build: Build, signature: Signature, cases: Cases) -> Outputs:
    run = _described(build.platform, folder)
    assert run.emulator
    if build.is_library:
        given = [b"".join(array.tobytes() for array in case) for case in cases]
        return emulated_library.Program(run, folder).infer(given, emulated_library.MAX_STACK_BYTES)
    is_native = build.platform.is_native
    device = Unlocked(folder) if is_native else BridgedRunner(run, run.emulator, folder)
    return _run_module(device, run.vmfb, signature, cases)
