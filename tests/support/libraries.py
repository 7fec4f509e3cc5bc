"""Takes a model to a library, and through the real emulator, without Bazel."""

import os
import tempfile
from pathlib import Path

from iree_bench.base import files
from iree_bench.contracts.running import Emulator
from iree_bench.emulator import library as emulated
from iree_bench.harness.library import Program
from iree_bench.results.compile_report import CompileReport, PresetReport
from iree_bench.stages import library, pipeline
from iree_bench.stages import preset as preset_stage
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
        (cpu_target := self.folder / "cpu_target").write_text(f'cpu_features = "{features}"')
        builtins = Path("tests/firmware", f"{platform}.builtins.o")
        recipe = pipeline.Recipe(
            COMPILER,
            self.flags,
            preset=preset
            and pipeline.PresetStep(preset_stage.answer, preset, self.architecture, cpu_target),
            library=pipeline.LibraryStep(library.answer, builtins, prefix),
        )
        self.build_with(recipe, self.imported(names_layers=True))
        self.sizes = medians(CompileReport.read(self.compiled.report))
        if preset:
            self.applied = files.read_json(self.folder / "preset.json", PresetReport).applied
        return self

    def emulated_run(self, llvm=LLVM / "llvm-mca", **settings):
        if not self.files.reference.exists():
            self.refer()
        program = QEMU / f"qemu-{self.architecture}"
        emulator = Emulator(
            self.architecture, program, qemu_cpu=self.cpu, target_flags=self.flags, llvm_mca=llvm
        )
        return self.run(place=emulator, **settings)

    def program(self):
        """With the device that runs it."""
        run = self.emulated_run()
        device = pipeline.shared_device(run, Path(tempfile.mkdtemp(dir=self.folder)))
        return Program(device, run.built), device

    def emulate(self, **settings):
        run = self.emulated_run(**settings)
        return emulated.emulate(run, run.built, Path(tempfile.mkdtemp(dir=self.folder)))


def medians(outcome):
    return {name: metric.median for name, metric in outcome.metrics.items()}
