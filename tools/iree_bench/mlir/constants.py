"""Reads the numbers in MLIR's attributes."""

import re
from typing import Any

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.signature import ELEMENTS

_BLOB_HEADER = 4  # A resource's alignment comes before its bytes.


def number(attribute: Any) -> Array:
    """An integer's or a float's, in its own type if numpy has that."""
    name = ELEMENTS.get(str(attribute.type))
    value = np.array(attribute.value)
    return value.astype(arrays.dtype_named(name)) if name else value


def _of_48_bits(attribute: Any) -> Array:
    """The bindings can't read such integers, but they can print them."""
    text = str(attribute).partition(">")[0]
    if hexadecimal := re.search(r'"0x(\w+)"', text):
        rows = np.frombuffer(bytes.fromhex(hexadecimal[1]), np.uint8).reshape(-1, 6)
        return np.pad(rows, [(0, 0), (2, 0)]).view(np.int64).ravel() >> 16
    return np.array(re.findall(r"-?\d+", text), np.int64)


def dense(attribute: Any) -> Array | None:
    """A tensor's values, or one number if all are the same. None if they can't be read.

    It works with IREE's bindings and with JAX's alike.
    """
    if not hasattr(attribute, "is_splat"):
        return None
    if attribute.is_splat:
        return number(attribute.get_splat_value())
    element = str(attribute.type.element_type)
    if element == "i48":
        return _of_48_bits(attribute)
    is_readable = re.fullmatch(r"[su]?i(1|8|16|32|64)|f(16|32|64)", element)
    return np.asarray(attribute) if is_readable else None


def resource(attribute: Any, dtype: np.dtype[Any]) -> Array | None:
    """A dense_resource's values, which IREE's bindings give only in a printed operation."""
    from iree.compiler import ir

    if not str(attribute).startswith("dense_resource<"):
        return None
    holder = ir.Operation.create(
        "arith.constant", [attribute.type], attributes={"value": attribute}, ip=False
    )
    data = bytes.fromhex(holder.get_asm().partition(': "0x')[2].partition('"')[0])
    holder.erase()
    return np.frombuffer(data, dtype, offset=_BLOB_HEADER) if data else None
