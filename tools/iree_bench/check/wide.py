"""Seeded inputs far outside the usual range, where overflows and lost bits show."""

import math
from collections.abc import Sequence

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.signature import Tensor

# The second is for a model whose outputs aren't finite on the first. exp overflows at 89.
FLOAT_BOUNDS = (255.9, 15.9)
_FLOAT16_BOUND = 15.9  # Its exp overflows at 11.1, and the square of 256 overflows too.
# By the type's size. float32 can't hold the first, and 32 bits can't hold the second.
_INTEGER_BOUNDS = {4: 2**26 - 1, 8: 2**40 - 1}
_EXACT_IN_DOUBLE = 2**53  # ONNX Runtime computes some integer operators in doubles.
NARROW_INTEGERS = ("i8", "ui8", "i16", "ui16")
_MOST_VALUES_IN_SETTING = 8
_SEED = 1 << 16  # Apart from those of the ordinary cases.


def is_setting(tensor: Tensor, inputs: Sequence[Tensor]) -> bool:
    """Whether it is likely a count, a size or a scale, on which a large value could never end."""
    shape = tensor.type.static_shape
    size, largest = math.prod(shape), max(math.prod(x.type.static_shape) for x in inputs)
    return size == 1 or (len(shape) == 1 and size <= _MOST_VALUES_IN_SETTING and size < largest)


def is_wide_integer(dtype: np.dtype[np.generic]) -> bool:
    return dtype.kind in "iu" and dtype.itemsize in _INTEGER_BOUNDS


def _spread(shape: tuple[int, ...], seed: Sequence[int]) -> Array:
    """Values from -1 to 1. Both ends are among them, and so are values of every smaller size."""
    values = np.random.default_rng([_SEED, *seed]).uniform(-1, 1, math.prod(shape)) ** 3
    if values.size:
        values[[values.argmin(), values.argmax()]] = -1, 1
    return values.reshape(shape)


def floats(like: Array, bound: float, seed: Sequence[int]) -> Array:
    if like.dtype == np.float16 or like.dtype.itemsize == 1:
        bound = min(bound, _FLOAT16_BOUND)
    return np.asarray(_spread(like.shape, seed) * bound).astype(like.dtype)


def integers(like: Array, seed: Sequence[int]) -> Array:
    values = _spread(like.shape, seed) * _INTEGER_BOUNDS[like.dtype.itemsize]
    return np.asarray(np.abs(values) if like.dtype.kind == "u" else values).astype(like.dtype)


def has_overflowed(output: Array) -> bool:
    """Some frameworks wrap around and some clamp, but either gives values near the limits."""
    if not (arrays.is_float(output.dtype) or is_wide_integer(output.dtype)):
        return False
    most = arrays.limits(output.dtype)[1] / 2
    if not arrays.is_float(output.dtype):
        most = min(most, _EXACT_IN_DOUBLE)
    return not (np.abs(output.astype(np.float64)) <= most).all()
