"""Reads the files of `dataset`: stacked arrays, or a file for each sample."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, listing
from iree_bench.base.signature import Tensor
from iree_bench.check import user_data
from iree_bench.contracts.model import Quantization
from iree_bench.sources import archives
from iree_bench.sources.packed import Archive, File, open_packed

_SUFFIXES = (".npy", ".npz", ".bin", ".raw")
_RAW = _SUFFIXES[2:]


def _is_raw(path: Path) -> bool:
    """Raw values may begin like an archive, or like a failed download."""
    return path.name.lower().endswith(_RAW)


def _data_files(paths: Sequence[Path]) -> list[Path]:
    """With sample_2 before sample_10."""

    def order(path: Path) -> list[str | int]:
        parts = re.split(r"([0-9]{1,18})", str(path))
        return [int(each) if at % 2 else each for at, each in enumerate(parts)]

    visible = (each for each in paths if not each.name.startswith("."))
    return sorted((x for x in visible if archives.plain_name(x).endswith(_SUFFIXES)), key=order)


def _extents(shape: Sequence[int]) -> list[int]:
    """People leave out a batch of one, or a single channel."""
    return [size for size in shape if size != 1]


def _fits(shape: Sequence[int], tensor: Tensor) -> bool:
    return _extents(shape) == _extents(tensor.type.static_shape)


def _is_zip_of_samples(path: Path, tensors: Sequence[Tensor]) -> bool:
    """Zipped with no folder, .npy files look like one .npz."""
    if len(tensors) > 1 or path.suffix.lower() in (".npy", ".npz"):
        return False
    shapes = [each.shape for each in user_data.load_arrays(path, path.name).values()]
    return all(_fits(shape, tensors[0]) or _fits(shape[1:], tensors[0]) for shape in shapes)


def find(paths: Sequence[Path], tensors: Sequence[Tensor], scratch: Path) -> list[File]:
    """The files of samples, out of any archives."""

    def choose(archive: Archive) -> list[Path]:
        return _data_files(archive.files)

    found = []
    for number, path in enumerate(paths if len(paths) == 1 else _data_files(paths)):
        found += open_packed(
            File(path, path.name),
            scratch / str(number),
            what="a data set",
            choose=choose,
            stays_packed=lambda x: user_data.is_npz(x) and not _is_zip_of_samples(x, tensors),
            is_raw=_is_raw,
        )
    if not found:
        raise UserError(
            f"dataset has no {', '.join(_SUFFIXES[:-1])} or {_SUFFIXES[-1]} file.",
            "Save the samples in one of those forms. Images and sound must be decoded first.",
        )
    return found


def _pick(file: File, tensors: Sequence[Tensor], skipped_axes: int) -> list[Array]:
    """An array for each tensor. A .npz may hold others too, such as the labels."""
    named = user_data.load_arrays(file.path, file.name)
    for names in ([each.name for each in tensors], [f"arr_{i}" for i in range(len(tensors))]):
        if named.keys() >= {*names}:
            return [named[name] for name in names]
    fitting = [x for x in named.values() if _fits(x.shape[skipped_axes:], tensors[0])]
    if len(tensors) == 1 and len(fitting or named) == 1:
        return fitting or [*named.values()]
    held = listing(f"{name} {array.shape}" for name, array in named.items())
    raise UserError(
        f"{file.name} holds {held}, and the model takes {listing(tensors)}.",
        "Save one array for each input in a .npz, under the input's name.",
    )


def _read_raw(file: File, tensors: Sequence[Tensor], is_quantized: bool) -> Array:
    """A quantized model's sample may be in float32."""
    tensor, size = tensors[0], file.path.stat().st_size
    dtype, length = arrays.dtype_of(tensor.type), math.prod(tensor.type.static_shape)
    if is_quantized and size == 4 * length:
        dtype = np.dtype(np.float32)
    if len(tensors) > 1 or size != length * dtype.itemsize:
        raise UserError(
            f"{file.name} has {size} bytes, and a sample for {listing(tensors)} has"
            f" {sum(arrays.byte_count(each.type) for each in tensors)}.",
            "A raw file holds one sample of a model's only input. Use .npz for several inputs.",
        )
    return np.fromfile(file.path, dtype).reshape(tensor.type.static_shape)


def _converted(stack: Array, tensor: Tensor, quantization: Quantization | None, name: str) -> Array:
    if not stack.ndim or not _fits(stack.shape[1:], tensor):
        raise UserError(
            f"{name} has samples of shape {stack.shape[1:]}, which don't fit {tensor}.",
            f"Reshape each sample to {tensor.type.static_shape}, and stack the samples.",
        )
    if arrays.is_float(stack.dtype) and not np.isfinite(stack).all():
        raise UserError(f"{name} holds NaN or an infinity.", "Remove those samples.")
    if quantization and arrays.is_float(stack.dtype):
        steps = np.rint(stack.astype(np.float32) / np.float32(quantization.scale))
        stack = np.clip(
            steps + quantization.zero_point, *arrays.limits(arrays.dtype_of(tensor.type))
        )
    shape = (len(stack), *tensor.type.static_shape)
    return user_data.cast(stack.reshape(shape), tensor, name)


def read(
    files: Sequence[File],
    tensors: Sequence[Tensor],
    quantization: Sequence[Quantization | None],
    *,
    may_be_stacked: bool,
) -> list[Array]:
    """For each input, all of its samples in the model's own type."""
    parts = []
    for file in files:
        if archives.plain_name(file.path).endswith(_RAW):
            stacks = [_read_raw(file, tensors, bool(quantization[0]))[np.newaxis]]
        else:
            picked = _pick(file, tensors, skipped_axes=may_be_stacked)
            is_one = all(_fits(x.shape, y) for x, y in zip(picked, tensors, strict=True))
            stacks = picked if may_be_stacked and not is_one else [x[np.newaxis] for x in picked]
        inputs = zip(stacks, tensors, quantization, strict=True)
        parts.append([_converted(*each, file.name) for each in inputs])
        if len(counts := {len(each) for each in parts[-1]}) > 1:
            raise UserError(
                f"{file.name} has {listing(sorted(counts))} samples for different inputs.",
                "Give each input the same number.",
            )
    return [np.concatenate(each) for each in zip(*parts, strict=True)]
