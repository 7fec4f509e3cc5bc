"""Lowers an import to linalg, and replaces what it can with kernels for one CPU."""

import math
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from iree.compiler import _mlir_libs, ir, passmanager

from iree_bench.base import errors, files, process
from iree_bench.presets.kernels import sharing
from iree_bench.presets.kernels.cpus import Cpu
from iree_bench.presets.kernels.dispatches import DOT_PRODUCT, LEFT_TO_IREE, Dispatcher
from iree_bench.presets.kernels.fusion import BlockRewriter
from iree_bench.runtime import lowering
from iree_bench.tables.formats import PORTABLE_BYTECODE_VERSION

_ATTENTION = "iree_linalg_ext.attention"
_COMPOSITES = [
    "iree_linalg_ext.dequantize_affine",
    "iree_linalg_ext.quantize_affine",
    "linalg.softmax",
]
# IREE's passes that make a product of dequantized tensors one of integers.
_TO_INTEGERS = [
    "iree-global-opt-detach-elementwise-from-named-ops",
    "iree-global-opt-propagate-affine-quantization",
    "iree-global-opt-convert-qdq-to-integer-math",
    "canonicalize",
]
# IREE's own attention is slow, but never holds all the scores at once.
_MOST_SCORES = 2**26

_SUMMARIES = {
    "contraction": "Matmuls and convolutions, tiled for the registers and fused with what follows",
    DOT_PRODUCT: "Of those, the ones that use the CPU's integer dot products",
    "reduction": "Pools and other reductions, as vector kernels",
    "elementwise": "Elementwise operations, fused into vector kernels",
    "copy": "Copies that pad a tensor or change its layout",
    LEFT_TO_IREE: "Operations that are left to IREE's own code generator",
}


def _is_worth_splitting(attention: Any) -> bool:
    query, key = (operand.type for operand in [*attention.operands][:2])
    is_plain = query.has_static_shape and key.has_static_shape and str(key.element_type) == "f32"
    return bool(is_plain and math.prod(query.shape[:-1]) * key.shape[-2] <= _MOST_SCORES)


def _apply(module: Any, *passes: str) -> None:
    passmanager.PassManager.parse(f"builtin.module({','.join(passes)})").run(module.operation)


def _decompose(module: Any, cpu: Cpu) -> None:
    """Leaves linalg's structured operations as the only ones that a kernel needs to read."""
    if cpu.is_small:  # It may have no floats, and has no room for weights as floats.
        _apply(module, "inline", f"util.func({','.join(_TO_INTEGERS)})")
    attentions = (x for x in sharing.within(module.operation) if x.name == _ATTENTION)
    composites = _COMPOSITES + [_ATTENTION] * all(map(_is_worth_splitting, attentions))
    split = f"iree-linalg-ext-decompose-aggregated-ops{{filter-ops={','.join(composites)}}}"
    _apply(module, "inline", f"util.func({split},convert-elementwise-to-linalg)")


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
    _apply(module, "util.func(canonicalize)", "symbol-dce")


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
            compiler = Path(_mlir_libs.__file__).with_name("iree-compile")
            lowering.to_linalg(compiler, mlir, flags, lowered := Path(scratch, "linalg.mlirbc"), "")
        except process.ToolError as error:
            if not error.repeatable:
                raise
            # The module's own compiler either takes the import, or says what is wrong with it.
            return _unchanged(mlir, output, f"it can't be lowered: {errors.shorten(error.cause)}")
        context.load_all_available_dialects()
        _decompose(module := ir.Module.parseFile(str(lowered)), cpu)
        _write_kernels(module, dispatcher := Dispatcher(module, cpu, is_compact=is_compact))
        counts = dispatcher.counts
        if not counts["contraction"] and counts[LEFT_TO_IREE] >= counts.total() / 2:
            why = "most operations have shapes that vary, or types other than float32 and integers"
            return _unchanged(mlir, output, why)
        with files.replacing(output) as partial, partial.open("wb") as file:
            module.operation.write_bytecode(file, PORTABLE_BYTECODE_VERSION)
    return [f"{summary}: {counts[kind]}" for kind, summary in _SUMMARIES.items() if counts[kind]]
