"""How an MLIR model is compiled to be its own reference."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.compile.repairs import compile_repaired
from iree_bench.mlir import iree_wheel
from iree_bench.tables.architectures import ARCHITECTURES

# No vector extensions and no optimization level: little in common with a tuned build.
_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
]
_REMEDY = "It must compile for the CPU to be its own reference. Or give expected_outputs."


def write(mlir: Path, module: Path, more_flags: Sequence[str]) -> None:
    compiler = iree_wheel.compiler_tool("iree-compile")
    flags = [*_FLAGS, *ARCHITECTURES[os.uname().machine].repair_flags, *more_flags]

    def attempt(more: Sequence[str]) -> process.Finished:
        return process.run([compiler, mlir, *flags, *more], remedy=_REMEDY)

    with tempfile.TemporaryDirectory() as scratch:
        compile_repaired(attempt, flags, module, Path(scratch), is_allowed=True)
