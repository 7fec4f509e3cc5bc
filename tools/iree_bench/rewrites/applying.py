"""Applies rewrites to a file of MLIR."""

import io
from collections.abc import Collection

from iree.compiler import ir

from iree_bench.mlir import walking
from iree_bench.rewrites import tosa
from iree_bench.rewrites.patterns import REWRITES
from iree_bench.tables.formats import PORTABLE_BYTECODE_VERSION


def _apply(module: walking.Operation, name: str) -> int:
    operator, rewrite = REWRITES[name]
    count = 0
    for operation in walking.named(module, operator):
        with ir.InsertionPoint(operation), operation.location:
            replacement = rewrite(operation)
        if replacement is not None:
            walking.replace(operation, replacement)
            count += 1
    return count


def apply_rewrites(bytecode: bytes, names: Collection[str]) -> tuple[bytes, dict[str, int]]:
    """The new bytecode, and how many operators each rewrite replaced."""
    with ir.Context():
        module = ir.Module.parse(bytecode)
        counts = {name: _apply(module.operation, name) for name in REWRITES if name in names}
        if not any(counts.values()):
            return bytecode, counts
        tosa.erase_unused_weights(module.operation)
        module.operation.verify()
        module.operation.write_bytecode(rewritten := io.BytesIO(), PORTABLE_BYTECODE_VERSION)
    return rewritten.getvalue(), counts
