"""Tells what a file holds, mostly from its first bytes."""

import codecs
import re
import zipfile
from pathlib import Path

from iree_bench.base.errors import UserError, listing
from iree_bench.sources import archives
from iree_bench.tables.formats import FORMATS, Format

_HEAD_BYTES = 1 << 16
PYTHON = "python"  # A script. Only its iree_model can say for which framework.


def decode_text(data: bytes) -> str:
    """Text without its byte order mark or carriage returns."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig", errors="replace").replace("\r\n", "\n")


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


def _matches(format_: Format, path: Path, head: bytes) -> bool:
    """Whether a file that starts with `head` passes one of the format's tests."""
    text = decode_text(head) if format_.text else ""
    return bool(
        path.name == format_.file_name
        or (format_.magic and re.match(format_.magic, head, re.DOTALL))
        or (format_.zip_members and _zips(path, head, *format_.zip_members))
        or (text and "\0" not in text and re.search(f"^{format_.text}", text, re.MULTILINE))
    )


# What a failed download leaves: its pattern, what it is, and the remedy.
_FAILED_DOWNLOADS = [
    (r"\Z", "empty", "Download or export it again."),
    (r"version https://git-lfs", "a Git LFS pointer", "Run `git lfs pull` to get the file."),
    (
        r"\s*<(!doctype|html|head|body|\?xml|!--)",
        "a web page",
        "Download the file itself: use the raw link, and sign in if the site asks.",
    ),
]


# The first bytes of the ways to pack a file that Python can't open.
_OTHER_PACKINGS = {
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"\x04\x22\x4d\x18": "LZ4",
    b"7z\xbc\xaf\x27\x1c": "7-Zip",
    b"Rar!\x1a\x07": "RAR",
}


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def by_suffix(path: Path) -> str | None:
    name = archives.plain_name(path)
    return next((row.name for row in FORMATS.values() if name.endswith((*row.suffixes,))), None)


def by_contents(path: Path) -> str | None:
    if path.suffix.lower() == ".py":
        return PYTHON
    head = _head(path)
    return next((row.name for row in FORMATS.values() if _matches(row, path, head)), None)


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
    row = FORMATS[expected]
    return found in (expected, *row.mistaken_for) or (found == PYTHON and row.reads_scripts)


def refuse_unusable(path: Path, name: str, what: str) -> None:
    """Refuses a file that can't be `what`, such as "a model", in any format."""
    head = _head(path)
    for pattern, found, remedy in _FAILED_DOWNLOADS:
        if re.match(pattern, decode_text(head), re.IGNORECASE):
            raise UserError(f"{name} is {found}, not {what}.", remedy)
    for magic, packing in _OTHER_PACKINGS.items():
        if head.startswith(magic):
            raise UserError(
                f"{name} is packed with {packing}, which can't be opened.",
                f"Unpack it, or pack it with one of: {listing([*archives.COMPRESSIONS, 'zip'])}.",
            )


def identify(path: Path, name: str, expected: str | None) -> str:
    """The file's format, which must be the expected one if there is one."""
    found = by_contents(path)
    if reads(expected, found):
        return str(expected or found)
    if found == PYTHON:
        choices = " or ".join(f'"{row.name}"' for row in FORMATS.values() if row.reads_scripts)
        raise UserError(f"{name} is a Python script.", f"Set format = {choices}.")
    if found:
        raise UserError(f"{name} holds {found}, not {expected}.", f'Set format = "{found}".')
    if _is_checkpoint(path, _head(path)):
        raise UserError(
            f"{name} is a PyTorch checkpoint, which has no graph to import.",
            "Save a .pt2 with torch.export.save, or load it from data in a Python source.",
        )
    raise UserError(
        f"{name} isn't a model in {expected or 'any known'} format.",
        f"Check the file, or convert it to one of: {listing(sorted(FORMATS))}.",
    )
