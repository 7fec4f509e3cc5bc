"""Tells what a file holds, mostly from its first bytes."""

import codecs
import dataclasses
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from iree_bench.errors import UserError, listing

_HEAD_BYTES = 1 << 16
MLIR_BYTECODE = b"ML\xefR"
HDF5 = b"\x89HDF\r\n\x1a\n"
SAVED_MODEL = "saved_model.pb"
PYTHON = "python"  # A script. Only its iree_model can say for which framework.


def decode_text(data: bytes) -> str:
    """Text without its byte order mark or carriage returns."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig", errors="replace").replace("\r\n", "\n")


def is_portable_stablehlo(head: bytes) -> bool:
    return head.startswith(MLIR_BYTECODE) and b"StableHLO_v" in head[:32]


def _is_mlir(head: bytes) -> bool:
    start = r'^\s*(//|#\w+ = |!\w+ = |"?(builtin\.)?module\b|"?(func|util)\.\w+)'
    text = decode_text(head)
    is_text = "\0" not in text and bool(re.search(start, text, re.MULTILINE))
    return head.startswith(MLIR_BYTECODE) or is_text


def _zips(path: Path, head: bytes, *patterns: str) -> bool:
    """Whether it is a zip file with members of those names."""
    if not head.startswith(b"PK"):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        return False
    return all(any(re.fullmatch(pattern, name) for name in names) for pattern in patterns)


def _is_keras(path: Path, head: bytes) -> bool:
    return head.startswith(HDF5) or _zips(path, head, r"config\.json", r"model\.weights\.\w+")


@dataclasses.dataclass(frozen=True)
class _Format:
    suffixes: tuple[str, ...]
    matches: Callable[[Path, bytes], bool]
    also_reads: tuple[str | None, ...] = ()  # What its files can pass for. None is nothing known.


# In the order to try them: the surest test first.
_FORMATS = {
    "tflite": _Format((".tflite", ".lite"), lambda _, head: head[4:8] == b"TFL3"),
    "keras": _Format((".keras", ".h5", ".hdf5"), _is_keras),
    "pytorch": _Format(
        (".pt2",), lambda path, head: _zips(path, head, r"[^/]*/archive_format"), (PYTHON,)
    ),
    "stablehlo": _Format((".stablehlo",), lambda _, head: is_portable_stablehlo(head), ("mlir",)),
    "savedmodel": _Format((SAVED_MODEL,), lambda path, _: path.name == SAVED_MODEL),
    # What jax.export serializes has no magic number.
    "jax": _Format((".jax",), lambda _path, _head: False, (PYTHON, None)),
    # Nor has ONNX, but it begins with its version as protobuf field 1.
    "onnx": _Format((".onnx",), lambda _, head: re.match(rb"\x08[\x01-\x3f]", head) is not None),
    "mlir": _Format((".mlir", ".mlirbc"), lambda _, head: _is_mlir(head)),
}

NAMES = sorted(_FORMATS)

# What a failed download leaves: its pattern, what it is, and the remedy.
_IMPOSTORS = [
    (r"\Z", "empty", "Download or export it again."),
    (r"version https://git-lfs", "a Git LFS pointer", "Run `git lfs pull` to get the model."),
    (
        r"\s*<(!doctype|html|head|body|\?xml|!--)",
        "a web page",
        "Download the file itself: use the raw link, and sign in if the site asks.",
    ),
]


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def by_suffix(path: Path) -> str | None:
    name = path.name.lower().removesuffix(".gz")
    return next((key for key, known in _FORMATS.items() if name.endswith(known.suffixes)), None)


def by_contents(path: Path) -> str | None:
    if path.suffix.lower() == ".py":
        return PYTHON
    head = _head(path)
    return next((key for key, known in _FORMATS.items() if known.matches(path, head)), None)


def is_model_itself(path: Path) -> bool:
    """Some formats are zip files, which mustn't be unpacked."""
    head = _head(path)
    return head.startswith(b"PK") and bool(by_contents(path) or _is_checkpoint(path, head))


def _is_checkpoint(path: Path, head: bytes) -> bool:
    return _zips(path, head, r"[^/]*/data\.pkl", r"[^/]*/(\.data/)?version")


def reads(expected: str | None, found: str | None) -> bool:
    """Whether the importer of the `expected` format, or else any, takes what was found."""
    if expected is None:
        return found not in (None, PYTHON)
    return found == expected or found in _FORMATS[expected].also_reads


def refuse_impostor(path: Path, name: str) -> None:
    text = decode_text(_head(path))
    for pattern, what, remedy in _IMPOSTORS:
        if re.match(pattern, text, re.IGNORECASE):
            raise UserError(f"{name} is {what}, not a model.", remedy)


def identify(path: Path, name: str, expected: str | None) -> str:
    """The file's format, which must be the expected one if there is one."""
    refuse_impostor(path, name)
    found = by_contents(path)
    if reads(expected, found):
        return str(expected or found)
    if found == PYTHON:
        raise UserError(f"{name} is a Python script.", 'Set format = "pytorch" or "jax".')
    if found:
        raise UserError(f"{name} holds {found}, not {expected}.", f'Set format = "{found}".')
    if _is_checkpoint(path, _head(path)):
        raise UserError(
            f"{name} is a PyTorch checkpoint, which has no graph to import.",
            "Save a .pt2 with torch.export.save, or load it from data in a Python source.",
        )
    raise UserError(
        f"{name} isn't a model in {expected or 'any known'} format.",
        f"Check the file, or convert it to one of: {listing(NAMES)}.",
    )
