"""Lowers an import to linalg, and replaces what it can with kernels for one CPU."""

import collections
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from iree.compiler import _mlir_libs, ir, passmanager

from iree_bench.base import files, process
from iree_bench.presets.kernels import reading, sharing
from iree_bench.presets.kernels.cpus import Cpu
from iree_bench.presets.kernels.dispatches import DOT_PRODUCT, Dispatcher
from iree_bench.presets.kernels.fusion import BlockRewriter
from iree_bench.tables.formats import FORMATS, PORTABLE_BYTECODE_VERSION

_LEFT = "left"
_COMPOSITES = [
    "iree_linalg_ext.attention",
    "iree_linalg_ext.dequantize_affine",
    "iree_linalg_ext.quantize_affine",
    "linalg.softmax",
]
_TO_GENERIC = (
    "builtin.module(inline,util.func("
    f"iree-linalg-ext-decompose-aggregated-ops{{filter-ops={','.join(_COMPOSITES)}}},"
    "convert-elementwise-to-linalg,linalg-generalize-named-ops))"
)
_CLEAN_UP = "builtin.module(util.func(canonicalize),symbol-dce)"
_SUMMARIES = {
    "contraction": "Matmuls and convolutions, tiled for the registers and fused with what follows",
    DOT_PRODUCT: "Of those, the ones that use the CPU's integer dot products",
    "reduction": "Pools and other reductions, as vector kernels",
    "elementwise": "Elementwise operations, fused into vector kernels",
    "copy": "Copies that pad a tensor or change its layout",
    _LEFT: "Operations that are left to IREE's own code generator",
}


def _lower(mlir: Path, flags: Sequence[str], output: Path) -> None:
    with mlir.open("rb") as file:
        is_portable = re.match(FORMATS["stablehlo"].magic, file.read(64), re.DOTALL)
    # IREE detects portable StableHLO only in a compile that runs to the end.
    given = [*flags]
    if is_portable and not any("iree-input-type" in flag for flag in given):
        given.append("--iree-input-type=stablehlo")
    options = ["--compile-to=input", "--emit-mlir-bytecode", "--mlir-print-op-on-diagnostic=false"]
    compiler = Path(_mlir_libs.__file__).with_name("iree-compile")
    command: process.Command = [compiler, mlir, *options, *given, "-o", output]
    process.run(command, remedy="")


def _count_left(function: Any) -> int:
    computing = (
        x for x in sharing.within(function) if x.name.startswith(("linalg.", "iree_linalg_ext."))
    )
    return sum(any(map(reading.is_tensor, each.results)) for each in computing)


def rewrite(
    mlir: Path, flags: Sequence[str], output: Path, cpu: Cpu, *, is_compact: bool
) -> list[str]:
    """Returns what it did. `flags` are those of the compiler's input phase."""
    with tempfile.TemporaryDirectory() as scratch, ir.Context() as context, ir.Location.unknown():
        context.load_all_available_dialects()
        _lower(mlir, flags, lowered := Path(scratch, "linalg.mlirbc"))
        module = ir.Module.parseFile(str(lowered))
        passmanager.PassManager.parse(_TO_GENERIC).run(module.operation)
        top_level = [each.operation for each in module.body.operations]
        initial_values = {
            each.attributes["sym_name"].value: each.attributes["initial_value"]
            for each in top_level
            if each.name == "util.global"
            and "initial_value" in each.attributes
            and "is_mutable" not in each.attributes
        }
        dispatcher = Dispatcher(module, cpu, is_compact=is_compact)
        for function in top_level:
            if function.name == "util.func" and len(blocks := function.regions[0].blocks) == 1:
                BlockRewriter(blocks[0], dispatcher, initial_values, {}).rewrite()
        passmanager.PassManager.parse(_CLEAN_UP).run(module.operation)
        functions = [x.operation for x in module.body.operations if x.operation.name == "util.func"]
        left = sum(map(_count_left, functions))
        with files.replacing(output) as partial, partial.open("wb") as file:
            module.operation.write_bytecode(file, PORTABLE_BYTECODE_VERSION)
    counts = dispatcher.counts | collections.Counter({_LEFT: left})
    return [f"{summary}: {counts[kind]}" for kind, summary in _SUMMARIES.items() if counts[kind]]
