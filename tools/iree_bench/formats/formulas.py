"""Formulas that are right for every input, where IREE's own are right only for some.

Each serves every format. `Apply` writes one operation in that format's graph, and so does
arithmetic on a value.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from iree_bench.base.arrays import Array

# Takes "abs", "equal", "exp", "floor", "log", "sqrt" or "where", and then the operands.
Apply = Callable[..., Any]

# IREE multiplies for these, and so needs no logarithm.
_SMALL_EXPONENTS = (-2, -1, 0, 1, 2, 3)


def may_lose_sign(base: Array | None, exponent: Array | None) -> bool:
    """Whether IREE's power may be NaN where the true one isn't. Each is None unless constant."""
    if base is not None and (base > 0).all():
        return False
    if exponent is None:
        return True
    values = np.unique(exponent.astype(np.float64))
    is_small = len(values) == 1 and values[0] in _SMALL_EXPONENTS
    return not is_small and bool((values == np.floor(values)).any())


def _is_odd(apply: Apply, whole: Any) -> Any:
    return whole - apply("floor", whole * 0.5) * 2 > 0.5


def power(apply: Apply, x: Any, y: Any) -> Any:
    """IREE takes the logarithm of the base, even of a negative one."""
    size = apply("exp", y * apply("log", apply("abs", x)))
    signed = apply("where", _is_odd(apply, y), size * -1, size)
    if_negative = apply("where", y > apply("floor", y), math.nan, signed)
    return apply("where", apply("equal", y, 0), 1, apply("where", x < 0, if_negative, size))


def arcsinh(apply: Apply, x: Any) -> Any:
    """In IREE's log(x + sqrt(x * x + 1)), the terms cancel if x is negative."""
    size = apply("abs", x)
    scale = apply("where", size > 1, size, 1)
    ratio = apply("where", size > 1, 1, size)
    root = apply("sqrt", ratio * ratio + 1 / (scale * scale))
    y = apply("log", scale) + apply("log", ratio + root)
    return apply("where", x < 0, y * -1, y)


def round_to_even(apply: Apply, x: Any) -> Any:
    below = apply("floor", x)
    at_tie = apply("where", _is_odd(apply, below), below + 1, below)
    return apply(
        "where", x - below < 0.5, below, apply("where", x - below > 0.5, below + 1, at_tie)
    )
