"""Tensors in memory, and in the raw files that IREE's tools read and write."""

from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from iree_bench.base.signature import ELEMENTS, TensorType

Array = npt.NDArray[Any]


def _ml_dtypes() -> Any:
    """Imports ml_dtypes late, since that takes half a second and only bfloat16 needs it."""
    import ml_dtypes

    return ml_dtypes


def dtype_named(name: str) -> np.dtype[Any]:
    return np.dtype(_ml_dtypes().bfloat16 if name == "bfloat16" else name)


def dtype_of(type_: TensorType) -> np.dtype[Any]:
    return dtype_named(ELEMENTS[type_.element])


def is_float(dtype: np.dtype[Any]) -> bool:
    # bfloat16 isn't one of numpy's own floats.
    return "float" in dtype.name


def limits(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The lowest and highest finite values of a type."""
    if dtype == np.bool_:
        return 0, 1
    if is_float(dtype):
        highest = float((np if dtype.kind == "f" else _ml_dtypes()).finfo(dtype).max)
        return -highest, highest
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def write_raw(path: Path, array: Array) -> None:
    path.write_bytes(array.tobytes())


def read_raw(path: Path, type_: TensorType) -> Array:
    """Raises ValueError if the file has the wrong size."""
    return np.frombuffer(path.read_bytes(), dtype_of(type_)).reshape(type_.static_shape)
