"""Changes of the size of rounding errors, which show how much a model amplifies such errors.

A sum that is computed in another order is the exact sum of slightly different terms. So running the
framework on slightly different inputs and weights stands in for any other correct implementation.
"""

import math
from collections.abc import Sequence

import numpy as np

from iree_bench.base.arrays import Array

# The largest relative change: 64 roundings, which covers a plain sum of a few thousand terms.
# Narrow floats get 2, since they are usually summed in float32.
_RELATIVE_CHANGES = {
    "bfloat16": 2.0**-7,
    "float16": 2.0**-10,
    "float32": 2.0**-18,
    "float64": 2.0**-47,
}
# A few values are more likely settings, such as the scales of a resize, than weights.
_MIN_WEIGHT_SIZE = 16
# The rest are enough to stir every layer, and copying these would double the memory needed.
_MAX_WEIGHT_SIZE = 1 << 20


class Perturber:
    """Seeded, so the same calls in the same order give the same values."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)

    def __call__(self, array: Array) -> Array:
        change = _RELATIVE_CHANGES.get(array.dtype.name)
        if change is None:
            return array
        with np.errstate(all="ignore"):
            wide = array.astype(np.float64)
            moved = (wide * (1 + self._rng.uniform(-change, change, array.shape))).astype(
                array.dtype
            )
        # A whole number may be an index or a mask, which has no rounding error.
        return np.where((wide == np.floor(wide)) | np.isinf(moved), array, moved)


def is_weight(shape: Sequence[int]) -> bool:
    """Whether to perturb a model's constant of this shape."""
    return _MIN_WEIGHT_SIZE <= math.prod(shape) <= _MAX_WEIGHT_SIZE
