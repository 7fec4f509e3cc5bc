"""Reads iree_model's fixed_inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.base.signature import Tensor


def _converted(given: Any, tensor: Tensor) -> Array:
    dtype = arrays.dtype_of(tensor.type)
    try:
        exact = np.asarray(given)
        array = exact.astype(dtype)
        if tensor.type.is_static and not tensor.type.admits(array.shape) and array.ndim < 2:
            array = array.reshape(tensor.type.static_shape)  # One number, or a flat list.
        fits = exact.dtype.kind in "biuf" and tensor.type.admits(array.shape)
    except (OverflowError, TypeError, ValueError):
        fits = False
    if not fits or not (arrays.is_float(dtype) or np.array_equal(array.ravel(), exact.ravel())):
        raise UserError(
            f"fixed_inputs gives {shorten(given)} for {tensor}.",
            "Give a number, or a list of numbers, of that shape and type.",
        )
    return array


def values(declared: Mapping[str, Any], inputs: Sequence[Tensor]) -> dict[str, Array]:
    by_name = {tensor.name: tensor for tensor in inputs}
    for name in declared.keys() - by_name.keys():
        raise UserError(
            f"fixed_inputs names {shorten(name)!r}, which is no input.",
            f"The model takes: {listing(inputs)}.",
        )
    return {name: _converted(given, by_name[name]) for name, given in declared.items()}
