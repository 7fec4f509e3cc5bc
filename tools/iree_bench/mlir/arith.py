"""Computes MLIR's arithmetic with numpy. Its integers have no sign, and are held as signed."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from iree_bench.base.arrays import Array


def _unsigned(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def _signed(array: Array) -> Array:
    return -array.astype(np.int8) if array.dtype == bool else array


def _ceiling(a: Array, b: Array) -> Any:
    return a // b + (a % b != 0)


def _extreme(choose: Callable[..., Array], of_zeros: Callable[..., Array]) -> Callable[..., Array]:
    """MLIR orders -0 before +0, and numpy doesn't."""
    return lambda a, b: np.where(
        a == b, of_zeros(_unsigned(a), _unsigned(b)).view(a.dtype), choose(a, b)
    )


# Only those that are exact, so that a value is the one that a device would compute.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "arith.addf": np.add,
    "arith.addi": lambda a, b: _signed(a) + _signed(b) & (1 if a.dtype == bool else -1),
    "arith.andi": np.bitwise_and,
    "arith.divf": np.divide,
    "arith.extf": np.asarray,
    "arith.extsi": _signed,
    "arith.extui": _unsigned,
    "arith.maximumf": _extreme(np.maximum, np.bitwise_and),
    "arith.maxsi": lambda a, b: np.maximum(_signed(a), _signed(b)),
    "arith.minimumf": _extreme(np.minimum, np.bitwise_or),
    "arith.minsi": lambda a, b: np.minimum(_signed(a), _signed(b)),
    "arith.mulf": np.multiply,
    "arith.muli": np.multiply,
    "arith.negf": np.negative,
    "arith.ori": np.bitwise_or,
    "arith.select": np.where,
    "arith.shli": np.left_shift,
    "arith.shrsi": np.right_shift,
    "arith.shrui": lambda a, b: _unsigned(a) >> _unsigned(b),
    "arith.sitofp": _signed,
    "arith.subf": np.subtract,
    "arith.subi": lambda a, b: _signed(a) - _signed(b),
    "arith.truncf": np.asarray,
    "arith.trunci": np.asarray,
    "arith.uitofp": _unsigned,
    "arith.xori": np.bitwise_xor,
    "math.absf": np.abs,
    "math.ceil": np.ceil,
    "math.floor": np.floor,
    "math.roundeven": np.rint,
    "math.rsqrt": lambda a: 1 / np.sqrt(a),
    "math.sqrt": np.sqrt,
}

# Host code computes sizes and offsets with these.
_ON_INDICES: dict[str, Callable[..., Any]] = {
    "arith.bitcast": np.asarray,
    "arith.ceildivsi": _ceiling,
    "arith.ceildivui": lambda a, b: _ceiling(_unsigned(a), _unsigned(b)),
    "arith.divsi": lambda a, b: (a - np.fmod(a, b)) // b,
    "arith.divui": lambda a, b: _unsigned(a) // _unsigned(b),
    "arith.floordivsi": np.floor_divide,
    "arith.index_cast": _signed,
    "arith.index_castui": _unsigned,
    "arith.maxui": lambda a, b: np.maximum(_unsigned(a), _unsigned(b)),
    "arith.minui": lambda a, b: np.minimum(_unsigned(a), _unsigned(b)),
    "arith.remsi": np.fmod,
    "arith.remui": lambda a, b: _unsigned(a) % _unsigned(b),
    "util.align": lambda a, b: _ceiling(a, b) * b,
}
# By the number of arith.cmpi's predicate. The unsigned forms of the last four follow them.
_COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
SIGNED_AT_LEAST = _COMPARISONS.index(operator.ge)


def on_elements(name: str, predicate: int | None = None) -> Callable[..., Any] | None:
    """The function that computes an operation, if it is known. A comparison has a predicate."""
    if name != "arith.cmpi" or predicate is None:
        return _FUNCTIONS.get(name)
    if predicate < len(_COMPARISONS):
        return lambda a, b: _COMPARISONS[predicate](_signed(a), _signed(b))
    return lambda a, b: _COMPARISONS[predicate - 4](_unsigned(a), _unsigned(b))


def on_indices(name: str, predicate: int | None = None) -> Callable[..., Any] | None:
    """Also knows divisions and casts of indices, which a kernel leaves to its device."""
    return _ON_INDICES.get(name) or on_elements(name, predicate)
