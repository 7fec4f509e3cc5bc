"""Reads the files of `input_data` and `expected_outputs`."""

import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.base.signature import Tensor
from iree_bench.sources.packed import Archive, File, open_packed

_NPY, _ZIP = np.lib.format.MAGIC_PREFIX, b"PK"
_SAVE = "Write it with numpy.save or numpy.savez."
# What else people give: a pattern for its first bytes, what it is, and how to load it.
_OTHER_DATA = [
    (rb"\x80[\x02-\x05]", "is a pickle, which could run code", "If you trust it, unpickle it"),
    # A TensorProto has its dimensions as field 1, and then its type as field 2.
    (
        rb"(\x08[\x80-\xff]*[\x00-\x7f])*\x10[\x01-\x1f][\x22-\x72]",
        "is an ONNX tensor in protobuf",
        "Load it with onnx.load_tensor and onnx.numpy_helper.to_array",
    ),
    (rb"(\xef\xbb\xbf)?[\s -~]+\Z", "is text", "Load it, as numpy.loadtxt does"),
    (rb"", "lacks NumPy's header", "If it is raw values, load it with numpy.fromfile"),
]


# Gives the name and the values in a file of a framework's own kind, or else None.
TensorReader = Callable[[Path], tuple[str, Array] | None]


class _Loaded(NamedTuple):
    name: str  # The tensor's, if the file tells it.
    array: Array
    path: Path


def is_npz(path: Path) -> bool:
    """A .npz is a zip file of .npy files, but so is one .npy file that someone zipped."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        return False  # Unpacking will say what is wrong.
    is_one_zipped = len(names) == 1 and path.suffix.lower() == ".zip"
    return all(name.endswith(".npy") for name in names) and not is_one_zipped


def test_data(paths: Iterable[Path], kind: str) -> list[Path]:
    """Of ONNX's test_data_set_* folders, the files of each "input" or "output", in order."""
    pattern = re.compile(rf"test_data_set_(\d+)/{kind}_(\d+)\.pb")
    matches = {path: pattern.fullmatch(f"{path.parent.name}/{path.name}") for path in paths}
    numbers = {path: [*map(int, match.groups())] for path, match in matches.items() if match}
    return sorted(numbers, key=numbers.__getitem__)


def _data_files(archive: Archive, kind: str) -> list[Path]:
    """Refuses several, unless their names tell their order."""
    if numbered := test_data(archive.files, kind):
        return numbered
    files = archive.with_suffix(".npy", ".npz")
    if len(files) != 1:
        names = listing(path.relative_to(archive.folder) for path in files or archive.files)
        raise UserError(
            f"{archive.name} holds {len(files) or 'no'} .npy or .npz files: {names}.",
            "Unpack it, and list the files in their order." if files else _SAVE,
        )
    return files


def is_numpy(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_NPY)).startswith((_NPY, _ZIP + b"\x03"))


def _refuse_other_data(path: Path, name: str) -> None:
    """numpy would call every such file pickled."""
    with path.open("rb") as file:
        head = file.read(512)
    if not head.startswith((_NPY, _ZIP)):
        _, what, how = next(row for row in _OTHER_DATA if re.match(row[0], head))
        raise UserError(
            f"{name} isn't a .npy or .npz file: it {what}.", f"{how}, and write it with numpy.save."
        )


def load_arrays(path: Path, name: str) -> dict[str, Array]:
    """Those of a .npz by their names, or that of a .npy with an empty one."""
    _refuse_other_data(path, name)
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"": loaded}
        with loaded:
            return {key: np.asarray(loaded[key]) for key in loaded.files}
    except Exception as error:  # A damaged file makes numpy raise errors of many kinds.
        cause = shorten(error).split(". ")[0]
        raise UserError(f"{name} isn't a .npy or .npz file of numbers ({cause}).", _SAVE) from error


def _load_numpy(path: Path, name: str, tensors: Sequence[Tensor]) -> list[Array]:
    if "" in (named := load_arrays(path, name)):
        return [named[""]]
    for names in ([tensor.name for tensor in tensors], [f"arr_{i}" for i in range(len(tensors))]):
        if set(names) == set(named):
            return [named[key] for key in names]
    raise UserError(
        f"{name} holds {listing(named)}.",
        f"Save these, by name or in order: {listing(tensors)}.",
    )


def _load(given: Path, tensors: Sequence[Tensor], kind: str, read: TensorReader) -> list[_Loaded]:
    loaded = []
    with tempfile.TemporaryDirectory() as scratch:
        for path, name in open_packed(
            File(given, given.name),
            Path(scratch),
            what="a .npy or .npz file",
            choose=lambda archive: _data_files(archive, kind),
            stays_packed=is_npz,
        ):
            if own := read(path):
                loaded.append(_Loaded(*own, given))
            else:
                loaded += [_Loaded("", x, given) for x in _load_numpy(path, name, tensors)]
    return loaded


def _refuse_overflow(array: Array, converted: Array, tensor: Tensor, name: str) -> None:
    """A value that became infinite would match a module that overflows too."""
    lowest, highest = arrays.limits(converted.dtype)
    if arrays.is_float(converted.dtype):
        overflows = np.isfinite(array) & ~np.isfinite(converted)
    else:
        overflows = (array < np.float64(lowest)) | (array > np.float64(highest))
    if overflows.any():
        raise UserError(
            f"{name} holds {array[overflows][0]!s}, which doesn't fit {tensor}: it overflows"
            f" {converted.dtype}, whose range is {lowest:g} to {highest:g}.",
            "Give values within that range, or use a wider type in the model.",
        )


def _misfit(array: Array, tensor: Tensor, name: str) -> UserError:
    return UserError(
        f"{name} holds {array.dtype} of shape {array.shape}, which doesn't fit {tensor}.",
        "Save it with that shape, and with values of that type.",
    )


def cast(array: Array, tensor: Tensor, name: str) -> Array:
    """The same values in the tensor's type. Errors call their file `name`."""
    dtype = arrays.dtype_of(tensor.type)
    if (array.dtype.name, dtype.name) == ("uint16", "bfloat16"):
        array = array.view(dtype)  # numpy has no bfloat16, so files hold its bits.
    if array.dtype == dtype:
        return array
    if array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
        _refuse_overflow(array, converted, tensor, name)
        if arrays.is_float(dtype) or np.array_equal(converted, array):
            return converted
    raise _misfit(array, tensor, name)


def _convert(array: Array, tensor: Tensor, path: Path) -> Array:
    # People leave out a batch of one.
    if tensor.type.admits((1, *array.shape)):
        array = array[np.newaxis]
    if not tensor.type.admits(array.shape):
        raise _misfit(array, tensor, path.name)
    return cast(array, tensor, path.name)


def _case(loaded: Sequence[_Loaded], tensors: Sequence[Tensor]) -> list[Array]:
    by_name = {each.name: each for each in loaded}
    if by_name.keys() == {
        tensor.name for tensor in tensors
    }:  # A glob puts input_10 before input_2.
        loaded = [by_name[tensor.name] for tensor in tensors]
    return [_convert(x.array, tensor, x.path) for x, tensor in zip(loaded, tensors, strict=True)]


def read_cases(
    paths: Sequence[Path],
    tensors: Sequence[Tensor],
    kind: str = "input",
    read_tensor: TensorReader = lambda _: None,
) -> list[list[Array]]:
    """Each .npz is one case, and so is each run of as many other files as there are tensors."""
    loaded = [each for path in paths for each in _load(path, tensors, kind, read_tensor)]
    if not tensors or len(loaded) % len(tensors):
        raise UserError(
            f"{len(loaded)} arrays ({listing(path.name for path in paths)}) make no whole cases.",
            f"Each case needs one for each of: {listing(tensors)}.",
        )
    starts = range(0, len(loaded), len(tensors))
    return [_case(loaded[i : i + len(tensors)], tensors) for i in starts]
