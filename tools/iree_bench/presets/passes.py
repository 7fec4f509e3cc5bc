"""Prepares a module of linalg for its kernels.

Here a convolution, a matmul and a pool still have their names. Once `kernels.reading` has read
them, they differ only in their strides.
"""

import math
from typing import Any

from iree.compiler import passmanager

from iree_bench.mlir import walking
from iree_bench.presets.kernels.cpus import Cpu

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


def run(module: Any, *passes: str) -> None:
    passmanager.PassManager.parse(f"builtin.module({','.join(passes)})").run(module.operation)


def _multiply_in_integers(module: Any, cpu: Cpu) -> None:
    if cpu.avoids_floats:
        run(module, "inline", f"util.func({','.join(_TO_INTEGERS)})")


def _is_worth_splitting(attention: Any) -> bool:
    query, key = (operand.type for operand in [*attention.operands][:2])
    is_plain = query.has_static_shape and key.has_static_shape and str(key.element_type) == "f32"
    return bool(is_plain and math.prod(query.shape[:-1]) * key.shape[-2] <= _MOST_SCORES)


def _decompose(module: Any, _cpu: Cpu) -> None:
    """Leaves linalg's structured operations as the only ones that a kernel needs to read."""
    attentions = walking.named(module.operation, _ATTENTION)
    composites = _COMPOSITES + [_ATTENTION] * all(map(_is_worth_splitting, attentions))
    split = f"iree-linalg-ext-decompose-aggregated-ops{{filter-ops={','.join(composites)}}}"
    run(module, "inline", f"util.func({split},convert-elementwise-to-linalg)")


# In the order in which they run. Each changes the module in place.
BEFORE_KERNELS = [_multiply_in_integers, _decompose]
