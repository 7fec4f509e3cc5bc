"""Evaluates the integer arithmetic of a module's host code. Every number is held without a sign."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from iree_bench.mlir import arith, constants


def bits_of(type_: Any) -> int:
    return int(getattr(type_, "width", 64))


def _held(number: Any, type_: Any) -> int:
    return int(number) & (1 << bits_of(type_)) - 1


def _as_array(number: int, type_: Any) -> Any:
    if bits_of(type_) == 1:
        return np.array(number, bool)
    return np.array(number, np.uint64).astype(f"i{bits_of(type_) // 8}")


def constant(attribute: Any) -> int:
    """A number's bits."""
    return _held(int.from_bytes(constants.number(attribute).tobytes(), "little"), attribute.type)


def evaluate(operation: Any, operands: Sequence[Any]) -> int | None:
    """None if the operation is of another kind."""
    name, attributes = operation.name, operation.attributes
    if name == "arith.constant":
        return constant(attributes["value"])
    function = arith.on_indices(name, attributes["predicate"].value if "cmpi" in name else None)
    types = [each.type for each in [*operation.operands, *operation.results]] if function else []
    if not function or (name != "arith.bitcast" and any("f" in str(each) for each in types)):
        return None
    with np.errstate(all="ignore"):
        return _held(function(*map(_as_array, operands, types)), types[-1])
