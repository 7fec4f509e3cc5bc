"""Takes a small MLIR model through the real emulator without Bazel."""

import os
import struct
import tempfile
from pathlib import Path

from msgspec.structs import replace

from iree_bench.contracts.running import Emulator, GpuEmulator, OnHardware
from iree_bench.contracts.workload import Inference
from iree_bench.emulator import emulation
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.results.compile_report import CompileReport
from iree_bench.stages import pipeline
from tests.support.pipeline import COMPILER, CPU, Pipeline

PARTS = Path("tools/emulator").absolute()
(QEMU,) = Path(os.environ["TEST_SRCDIR"]).glob("*iree_bench_qemu/bin")

# Architecture, CPU and features.
TARGETS = {
    "arm64": ("aarch64", "cortex-a76", ""),
    "riscv32": ("riscv32", "generic-rv32", "+m,+a,+f,+zvl512b,+zve32f"),
    "riscv32_zve64x": ("riscv32", "generic-rv32", "+m,+a,+f,+zvl512b,+zve32f,+zve64x"),
    "riscv64": ("riscv64", "generic-rv64", "+m,+a,+f,+d,+c,+v,+zvl512b"),
    "riscv64_scalar": ("riscv64", "generic-rv64", "+m,+a,+f,+d,+c"),
    "x86_64": ("x86_64", "x86-64-v3", ""),
}
CUDA = ["--iree-hal-target-device=cuda", "--iree-cuda-target=sm_80"]

MATMUL = """
func.func @f(%x: tensor<64x32xf32>, %y: tensor<32x128xf32>) -> tensor<64x128xf32> {
  %a = stablehlo.dot %x, %y : (tensor<64x32xf32>, tensor<32x128xf32>) -> tensor<64x128xf32>
  return %a : tensor<64x128xf32>
}"""
ADD_1365 = """
func.func @f(%x: tensor<1xi32>) -> tensor<1xi32> {
  %c = arith.constant dense<1365> : tensor<1xi32>
  %y = arith.addi %x, %c : tensor<1xi32>
  return %y : tensor<1xi32>
}"""


def flags_for(target):
    fields = zip(("triple", "cpu", "cpu-features"), target, strict=True)
    return CPU + [f"--iree-llvmcpu-target-{name}={value}" for name, value in fields]


def emulator_for(target, module, **changes):
    architecture, cpu, _ = target
    defaults = {
        "architecture": architecture,
        "qemu": QEMU / f"qemu-{architecture}",
        "bridge": PARTS / "host.so",
        "platform_cpu": cpu,
        "platform_sample": module if "riscv" in architecture else None,
    }
    return Emulator(**(defaults | changes))


def check(model, flags, repairs=True):
    """Builds the model, and checks it wherever a module with these flags runs."""
    model.build_with(pipeline.Recipe(COMPILER, flags, repairs=repairs))
    places = (
        emulator_for(each, model.files.vmfb)
        for each in TARGETS.values()
        if flags_for(each) == flags
    )
    driver, place = "local-sync", next(places, OnHardware())
    if flags == CUDA:
        translator = Path("tools/iree_bench/stages/translate")
        driver, place = "cuda", GpuEmulator(PARTS / "cuda/libcuda.so", translator)
    run = replace(model.run(driver=driver), place=place)
    return pipeline.check(run, Path(tempfile.mkdtemp(dir=model.folder)))


def repairs_of(model):
    return CompileReport.read(model.compiled.report).repairs


class Emulated(Pipeline):
    """Compiled for a target, and run on a CPU derived from that module, unless told otherwise."""

    def __init__(self, folder, text, target, flags=(), **reference):
        super().__init__(MlirModel, folder, text)
        self.target = TARGETS.get(target, target)
        self.architecture = self.target[0]
        self.compile([*flags_for(self.target), *flags]).refer(**{"input_count": 1, **reference})

    def edit(self, old, new):
        module = self.files.vmfb.read_bytes()
        assert module.count(old) == 1
        self.files.vmfb.write_bytes(module.replace(old, new))

    def replace_addition(self, change):
        """Edits, in the built module, the RISC-V instruction of ADD_1365."""
        module = self.files.vmfb.read_bytes()
        words = (struct.unpack_from("<I", module, at)[0] for at in range(0, len(module) - 4, 2))
        (addi,) = (word for word in words if word >> 20 == 1365 and word & 0x7077 == 0x13)
        self.edit(struct.pack("<I", addi), struct.pack("<I", change(addi)))

    def emulated_run(self, threads=None, flags=(), repeats=None, work=None, **device):
        run = self.run(
            driver="local-task" if threads else "local-sync",
            threads=threads,
            dispatch_repeats=repeats,
            work=work or Inference(),
            place=emulator_for(self.target, self.files.vmfb, **device),
        )
        return run.with_module(flags=[*flags])

    def runner(self, **kwargs):
        self._run = self.emulated_run(**kwargs)
        return emulation.make_runner(self._run, Path(tempfile.mkdtemp(dir=self.folder)))

    def emulate(self, runner=None, **kwargs):
        return emulation.emulate(runner or self.runner(**kwargs), self._run)

    def counts(self, runner=None, **kwargs):
        outcome = self.emulate(runner, **kwargs)
        assert not outcome.failure
        return {name: metric.median for name, metric in outcome.metrics.items()}
