"""Unpacks compressed files, tar files and zip files, which are told apart by their contents."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from iree_bench.base.errors import UserError, is_out_of_room, shorten

MAX_BYTES = 16 << 30
MAX_MEMBERS = 10_000


class Compression(NamedTuple):
    suffix: str
    magic: bytes  # A pattern for its first bytes.
    open: Callable[[Path], io.BufferedIOBase]


# Each may hold one file or a tar file. importer.bzl has the suffixes too.
COMPRESSIONS = {
    "gzip": Compression(".gz", b"\x1f\x8b", gzip.GzipFile),
    "xz": Compression(".xz", b"\xfd7zXZ\0", lzma.LZMAFile),
    "bzip2": Compression(".bz2", b"BZh[1-9]", bz2.BZ2File),
}
_SUFFIXES = [row.suffix for row in COMPRESSIONS.values()]

# zipfile raises the last two for a password, and for a method of compression that it lacks.
_DAMAGE = (
    *(EOFError, IndexError, OSError, ValueError, tarfile.TarError, zipfile.BadZipFile, zlib.error),
    *(lzma.LZMAError, RuntimeError, NotImplementedError),
)


class Room:
    """How much more may be unpacked. Archives that were packed together share it."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = self.bytes = max_bytes
        self.members = MAX_MEMBERS


def _uncompressed_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in _SUFFIXES else path.name


def plain_name(path: Path) -> str:
    """The name in lower case, without the suffix of a compression."""
    return _uncompressed_name(path).lower()


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def kind_of(path: Path) -> str | None:
    """Returns "tar", "zip", or the compression of a file that is compressed alone."""
    # By the start alone: a TFLite file with metadata ends in a zip directory.
    with path.open("rb") as file:
        head = file.read(512)
    for kind, compression in COMPRESSIONS.items():
        if re.match(compression.magic, head):
            try:
                with compression.open(path) as contents:
                    return "tar" if _is_tar(contents.read(512)) else kind
            except _DAMAGE:
                return kind  # Unpacking will say what is wrong.
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    return "tar" if _is_tar(head) else None


# A member's path, the size that it claims, and its contents if it is a plain file.
_Members = Iterator[tuple[str, int, IO[bytes] | io.BufferedIOBase | None]]


def _compressed_members(path: Path, kind: str) -> _Members:
    with COMPRESSIONS[kind].open(path) as contents:
        yield _uncompressed_name(path), 0, contents


def _tar_members(path: Path) -> _Members:
    with tarfile.open(path) as archive:
        for member in archive:
            yield member.name, member.size, archive.extractfile(member) if member.isfile() else None
        # The compression's checksum comes last, and tarfile stops short of it.
        assert archive.fileobj is not None
        archive.fileobj.read(1 << 20)


def _zip_members(path: Path) -> _Members:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            contents = None if member.is_dir() else archive.open(member)
            yield member.filename, member.file_size, contents


_READERS = {"tar": _tar_members, "zip": _zip_members}


def member_path(text: str) -> PurePosixPath:
    """A path in an archive, however the system that wrote it spells paths."""
    return PurePosixPath(text.replace("\\", "/"))


def _is_macos_litter(path: PurePosixPath) -> bool:
    return "__MACOSX" in path.parts or path.name.startswith("._")


def _unpack(members: _Members, name: str, folder: Path, room: Room) -> list[Path]:
    too_large = UserError(
        f"{name} unpacks to more than {room.max_bytes >> 30} GiB or {MAX_MEMBERS} files.",
        "Unpack it yourself, and give only the file that is needed.",
    )
    files = set()
    for text, claimed_size, contents in members:
        room.members -= 1
        member = member_path(text)
        if member.is_absolute() or ".." in member.parts:
            raise UserError(
                f"{name} holds {shorten(text)!r}, a path that escapes the archive.",
                "If you trust it, pack it again with relative paths.",
            )
        if room.members < 0 or claimed_size > room.bytes:
            raise too_large
        if contents is None or _is_macos_litter(member):
            continue
        destination = folder / member
        destination.parent.mkdir(parents=True, exist_ok=True)
        with destination.open("wb") as file:
            while block := contents.read(1 << 20):
                room.bytes -= file.write(block)
                if room.bytes < 0:
                    raise too_large
        files.add(destination)
    return sorted(files)


def unpack(path: Path, kind: str, name: str, folder: Path, room: Room) -> list[Path]:
    """Writes an archive's plain files, and no links, under `folder`. Errors call it `name`."""
    members = _READERS[kind](path) if kind in _READERS else _compressed_members(path, kind)
    try:
        return _unpack(members, name, folder, room)
    except _DAMAGE as error:
        remedy = (
            "Make room for temporary files, or set TMPDIR."
            if is_out_of_room(error)
            else "It may be truncated. Download or pack it again."
        )
        raise UserError(f"{name} can't be unpacked: {shorten(error)}.", remedy) from error
