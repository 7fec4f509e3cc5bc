"""Lowers an import to linalg, and replaces what it can with kernels for one CPU."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from iree.compiler import ir

from iree_bench.base import errors, files, process
from iree_bench.mlir import iree_wheel, lowering
from iree_bench.presets import passes
from iree_bench.presets.kernels.cpus import Cpu
from iree_bench.presets.kernels.dispatches import DOT_PRODUCT, LEFT_TO_IREE, Dispatcher
from iree_bench.presets.kernels.fusion import BlockRewriter

_SUMMARIES = {
    "contraction": "Matmuls and convolutions, tiled for the registers and fused with what follows",
    DOT_PRODUCT: "Of those, the ones that use the CPU's integer dot products",
    "reduction": "Pools and other reductions, as vector kernels",
    "elementwise": "Elementwise operations, fused into vector kernels",
    "copy": "Copies that pad a tensor or change its layout",
    LEFT_TO_IREE: "Operations that are left to IREE's own code generator",
}


def _write_kernels(module: Any, dispatcher: Dispatcher) -> None:
    top_level = [each.operation for each in module.body.operations]
    initial_values = {
        each.attributes["sym_name"].value: each.attributes["initial_value"]
        for each in top_level
        if each.name == "util.global"
        and "initial_value" in each.attributes
        and "is_mutable" not in each.attributes
    }
    for function in top_level:
        if function.name == "util.func" and len(blocks := function.regions[0].blocks) == 1:
            BlockRewriter(blocks[0], dispatcher, initial_values, {}).rewrite()
    passes.run(module, "util.func(canonicalize)", "symbol-dce")


def _unchanged(mlir: Path, output: Path, why: str) -> list[str]:
    with files.replacing(output) as partial:
        shutil.copyfile(mlir, partial)
    return [f"No kernel is rewritten, since {why}"]


def rewrite(
    mlir: Path, flags: Sequence[str], output: Path, cpu: Cpu, *, is_compact: bool
) -> list[str]:
    """Returns what it did. `flags` are those of the compiler's input phase."""
    with tempfile.TemporaryDirectory() as scratch, ir.Context() as context, ir.Location.unknown():
        try:
            compiler = iree_wheel.compiler_tool("iree-compile")
            lowering.to_linalg(compiler, mlir, flags, lowered := Path(scratch, "linalg.mlirbc"), "")
        except process.ToolError as error:
            errors.raise_unless_repeatable(error)
            # The module's own compiler either takes the import, or says what is wrong with it.
            return _unchanged(mlir, output, f"it can't be lowered: {errors.shorten(error.cause)}")
        context.load_all_available_dialects()
        module = ir.Module.parseFile(str(lowered))
        for prepare in passes.BEFORE_KERNELS:
            prepare(module, cpu)
        _write_kernels(module, dispatcher := Dispatcher(module, cpu, is_compact=is_compact))
        counts = dispatcher.counts
        if not counts["contraction"] and counts[LEFT_TO_IREE] >= counts.total() / 2:
            why = "most operations have shapes that vary, or types other than float32 and integers"
            return _unchanged(mlir, output, why)
        iree_wheel.save(module, output)
    return [f"{summary}: {counts[kind]}" for kind, summary in _SUMMARIES.items() if counts[kind]]
