"""Takes a model to a library, and through the real emulator, without Bazel."""

import dataclasses
import os
import tempfile
from pathlib import Path

from iree_bench.base import files
from iree_bench.contracts.benchmark import Emulator
from iree_bench.emulator import library as emulated
from iree_bench.firmware import library
from iree_bench.presets import rewriting
from iree_bench.presets.kernels import cpus
from tests.support.pipeline import COMPILER, CPU, Pipeline

(QEMU,) = Path(os.environ["TEST_SRCDIR"]).glob("*iree_bench_qemu/bin")
(LLVM,) = Path(os.environ["TEST_SRCDIR"]).glob("*iree_bench_llvm/bin")

# As in //platforms: the triple, the CPU and its features.
PLATFORMS = {
    "cortex_m4": ("thumbv7em-none-eabihf", "cortex-m4", "+dsp"),
    "cortex_m55": ("thumbv8.1m.main-none-eabihf", "cortex-m55", "+dsp,+mve,+mve.fp"),
    "riscv32_imc": ("riscv32-unknown-elf", "generic-rv32", "+m,+c"),
    "x86_64": ("x86_64-unknown-linux-gnu", "x86-64-v3", ""),
}


class Library(Pipeline):
    def build(self, platform="cortex_m4", preset=None, prefix="model"):
        triple, cpu, features = PLATFORMS[platform]
        is_arm = triple.startswith("thumb")
        self.architecture = "arm" if is_arm else triple.partition("-")[0]
        self.cpu = cpu if is_arm else "max"
        fields = {"triple": triple, "cpu": cpu, "cpu-features": features}
        fields |= {"float-abi": "hard"} if is_arm else {}
        self.flags = [*CPU, *(f"--iree-llvmcpu-target-{x}={y}" for x, y in fields.items())]
        self.model.names_layers = True
        mlir = imported = self.imported()
        if preset:
            described = cpus.describe(self.architecture, {x[1:] for x in features.split(",")})
            described = dataclasses.replace(described, is_serial=True)
            mlir = self.folder / "preset.mlirbc"
            self.applied = rewriting.rewrite(
                imported, [], mlir, described, is_compact=preset == "size"
            )
        metadata = self.model.metadata()
        files.write_json(self.files.metadata, metadata)
        flags = metadata.flags_with([*self.flags, "--iree-scheduling-optimize-bindings=false"])
        names = [f"lib{prefix}.a", f"{prefix}.h", "vmfb", "layout", "layers"]
        self.outputs = library.Outputs(*(self.folder / name for name in names))
        builtins = Path("tests/firmware", f"{platform}.builtins.o")
        request = library.Request(COMPILER, mlir, imported, metadata, flags, prefix, builtins)
        self.sizes = medians(library.build(request, self.outputs))
        return self

    def emulated_run(self, llvm=LLVM / "llvm-mca", **settings):
        if not self.files.reference.exists():
            self.refer()
        program = QEMU / f"qemu-{self.architecture}"
        emulator = Emulator(
            self.architecture, program, qemu_cpu=self.cpu, target_flags=self.flags, llvm_mca=llvm
        )
        return self.run(layout=self.outputs.layout, emulator=emulator, **settings)

    def program(self):
        return emulated.Program(self.emulated_run(), Path(tempfile.mkdtemp(dir=self.folder)))

    def emulate(self, **settings):
        run = self.emulated_run(**settings)
        return emulated.emulate(run, Path(tempfile.mkdtemp(dir=self.folder)))


def medians(outcome):
    return {name: metric.median for name, metric in outcome.metrics.items()}
