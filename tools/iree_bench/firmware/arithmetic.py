"""Counts the multiply-accumulates of each of the source model's layers."""

import collections
import math
from collections.abc import Iterator
from typing import Any

from iree.compiler import ir, passmanager

from iree_bench.compile import layers
from iree_bench.firmware.unrolling import within

_GENERALIZE = "builtin.module(inline,util.func(linalg-generalize-named-ops))"


def _steps(generic: Any) -> int:
    """Of a sum of products. Any other operation has none."""
    body = [each.name for each in within(generic)]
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


def _generics(operation: Any) -> Iterator[Any]:
    for each in within(operation):
        yield from [each] if each.name == "linalg.generic" else _generics(each)


def multiply_accumulates(module: Any) -> dict[str, int]:
    """`module` is from the compiler's input phase. A layer in a loop is counted once."""
    passmanager.PassManager.parse(_GENERALIZE).run(module.operation)
    counts: collections.Counter[str] = collections.Counter()
    for generic in _generics(module.operation):
        if steps := _steps(generic):
            counts[next(iter(layers.names_in(str(generic.location))), "")] += steps
    return counts
