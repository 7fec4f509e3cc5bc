"""Counts the multiply-accumulates of each of the source model's layers."""

import collections
import math
from typing import Any

from iree.compiler import ir, passmanager

from iree_bench.compile import layers
from iree_bench.mlir.walking import children, named

_GENERALIZE = "builtin.module(inline,util.func(linalg-generalize-named-ops))"


def _steps(generic: Any) -> int:
    """Of a sum of products. Any other operation has none."""
    body = [each.name for each in children(generic)]
    is_product = body[-3:-1] in (["arith.muli", "arith.addi"], ["arith.mulf", "arith.addf"])
    if not (is_product and "reduction" in str(generic.attributes["iterator_types"])):
        return 0
    extents = {
        index.position: operand.type.shape[axis]
        for operand, map_ in zip(generic.operands, generic.attributes["indexing_maps"], strict=True)
        for axis, index in enumerate(map_.value.results)
        if isinstance(index, ir.AffineDimExpr)
    }
    return math.prod(max(extent, 0) for extent in extents.values())


def multiply_accumulates(module: Any) -> dict[str, int]:
    """`module` is from the compiler's input phase. A layer in a loop is counted once."""
    passmanager.PassManager.parse(_GENERALIZE).run(module.operation)
    counts: collections.Counter[str] = collections.Counter()
    for generic in named(module.operation, "linalg.generic"):
        if steps := _steps(generic):
            counts[next(iter(layers.names_in(str(generic.location))), "")] += steps
    return counts
