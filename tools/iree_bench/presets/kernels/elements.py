"""The types of the numbers that a kernel handles."""

import enum
import functools
from typing import Any

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.signature import ELEMENTS


class Element(enum.Enum):
    """Its value is MLIR's name. MLIR's integers have no sign, and are held as signed."""

    I1 = "i1"
    I8 = "i8"
    I16 = "i16"
    I32 = "i32"
    I64 = "i64"
    F16 = "f16"
    BF16 = "bf16"
    F32 = "f32"
    INDEX = "index"  # Only for a kernel's own addresses. See `indices` for a model's.

    def __str__(self) -> str:
        return self.value

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        return arrays.dtype_named(ELEMENTS[self.value])

    @property
    def size(self) -> int:
        """In bytes."""
        return self.dtype.itemsize

    @property
    def bits(self) -> int:
        return 1 if self is Element.I1 else 8 * self.size

    @property
    def is_float(self) -> bool:
        return self in (Element.F16, Element.BF16, Element.F32)

    @property
    def stored(self) -> "Element":
        """What memory holds. IREE gives each boolean a byte, and a bfloat16 is read as its bits."""
        return {Element.BF16: Element.I16, Element.I1: Element.I8}.get(self, self)

    def as_stored(self, values: Array) -> Array:
        return values.view(self.stored.dtype)
