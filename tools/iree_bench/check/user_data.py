"""Reads the .npy and .npz files of `input_data` and `expected_outputs`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.base.signature import Tensor


def _load(path: Path, tensors: Sequence[Tensor]) -> list[Array]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return [loaded]
        with loaded:
            named = {name: np.asarray(loaded[name]) for name in loaded.files}
    except Exception as error:  # A damaged file makes numpy raise errors of many kinds.
        raise UserError(
            f"{path.name} isn't a .npy or .npz file of numbers ({shorten(error).split('. ')[0]}).",
            "Write it with numpy.save or numpy.savez.",
        ) from error
    for names in ([tensor.name for tensor in tensors], [f"arr_{i}" for i in range(len(tensors))]):
        if set(names) == set(named):
            return [named[name] for name in names]
    raise UserError(
        f"{path.name} holds {listing(named)}.",
        f"Save these, by name or in order: {listing(tensors)}.",
    )


def _convert(array: Array, tensor: Tensor, path: Path) -> Array:
    dtype = arrays.dtype_of(tensor.type)
    # People leave out a batch of one.
    if tensor.type.admits((1, *array.shape)):
        array = array[np.newaxis]
    if array.dtype.kind in "biuf" and tensor.type.admits(array.shape):
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
        if arrays.is_float(dtype) or np.array_equal(converted, array):
            return converted
    raise UserError(
        f"{path.name} holds {array.dtype} of shape {array.shape}, which doesn't fit {tensor}.",
        "Save it with that shape, and with values of that type.",
    )


def read_cases(paths: Sequence[Path], tensors: Sequence[Tensor]) -> list[list[Array]]:
    """Each .npz is one case, and so is each run of as many .npy files as there are tensors."""
    loaded = [(array, path) for path in paths for array in _load(path, tensors)]
    if not tensors or len(loaded) % len(tensors):
        raise UserError(
            f"{len(loaded)} arrays ({listing(path.name for path in paths)}) make no whole cases.",
            f"Each case needs one for each of: {listing(tensors)}.",
        )
    converted = [
        _convert(array, tensors[i % len(tensors)], path) for i, (array, path) in enumerate(loaded)
    ]
    return [converted[i : i + len(tensors)] for i in range(0, len(converted), len(tensors))]
