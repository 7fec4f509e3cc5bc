"""Tells what a file holds from its first bytes."""

import codecs
import dataclasses
import re
from collections.abc import Callable
from pathlib import Path

from iree_bench.errors import UserError, listing

_HEAD_BYTES = 1 << 16
MLIR_BYTECODE = b"ML\xefR"


def decode_text(data: bytes) -> str:
    """Text without its byte order mark or carriage returns."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig", errors="replace").replace("\r\n", "\n")


def _is_mlir(head: bytes) -> bool:
    start = r'^\s*(//|#\w+ = |!\w+ = |"?(builtin\.)?module\b|"?(func|util)\.\w+)'
    text = decode_text(head)
    is_text = "\0" not in text and bool(re.search(start, text, re.MULTILINE))
    return head.startswith(MLIR_BYTECODE) or is_text


@dataclasses.dataclass(frozen=True)
class _Format:
    suffixes: tuple[str, ...]
    matches: Callable[[bytes], bool]


# In the order to try them: the surest test first.
_FORMATS = {
    "tflite": _Format((".tflite", ".lite"), lambda head: head[4:8] == b"TFL3"),
    # ONNX has no magic number, but begins with its version as protobuf field 1.
    "onnx": _Format((".onnx",), lambda head: re.match(rb"\x08[\x01-\x3f]", head) is not None),
    "mlir": _Format((".mlir", ".mlirbc"), _is_mlir),
}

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
    head = _head(path)
    return next((key for key, known in _FORMATS.items() if known.matches(head)), None)


def identify(path: Path, name: str, expected: str | None) -> str:
    """The file's format, which must be the expected one if there is one."""
    text = decode_text(_head(path))
    for pattern, what, remedy in _IMPOSTORS:
        if re.match(pattern, text, re.IGNORECASE):
            raise UserError(f"{name} is {what}, not a model.", remedy)
    found = by_contents(path)
    if found is None:
        raise UserError(
            f"{name} isn't a model in {expected or 'any known'} format.",
            f"Check the file, or convert it to one of: {listing(_FORMATS)}.",
        )
    if expected and found != expected:
        raise UserError(f"{name} holds {found}, not {expected}.", f'Set format = "{found}".')
    return found
