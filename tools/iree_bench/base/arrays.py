"""Tensors in memory, and in the raw files that IREE's tools read and write."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from iree_bench.base.signature import ELEMENTS, TensorType

Array = npt.NDArray[Any]


def _ml_dtypes() -> Any:
    """Imports ml_dtypes late, since that takes half a second and few types need it."""
    import ml_dtypes

    return ml_dtypes


def dtype_named(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(_ml_dtypes(), name) if name.startswith(("bfloat", "float8")) else name)


def dtype_of(type_: TensorType) -> np.dtype[Any]:
    return dtype_named(ELEMENTS[type_.element])


def byte_count(type_: TensorType) -> int:
    return math.prod(type_.static_shape) * dtype_of(type_).itemsize


def is_float(dtype: np.dtype[Any]) -> bool:
    # bfloat16 and the 8-bit floats aren't numpy's own.
    return "float" in dtype.name


def limits(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The lowest and highest finite values of a type."""
    if dtype == np.bool_:
        return 0, 1
    if is_float(dtype):
        highest = float(
            (np if np.issubdtype(dtype, np.floating) else _ml_dtypes()).finfo(dtype).max
        )
        return -highest, highest
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def write_raw(path: Path, array: Array) -> None:
    path.write_bytes(array.tobytes())


def read_raw(path: Path, type_: TensorType) -> Array:
    """Raises ValueError if the file has the wrong size."""
    return np.frombuffer(path.read_bytes(), dtype_of(type_)).reshape(type_.static_shape)


def savable(array: Array) -> Array:
    """numpy's files have no bfloat16, so they hold its bits."""
    return array.view(np.uint16) if array.dtype.name == "bfloat16" else array
