"""Unpacks gzip, tar and zip files, which are told apart by their contents."""

import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from iree_bench.base.errors import UserError, shorten

MAX_BYTES = 16 << 30
MAX_MEMBERS = 10_000

Kind = Literal["gzip", "tar", "zip"]

# zipfile raises the last two for a password, and for a method of compression that it lacks.
_DAMAGE = (
    *(EOFError, IndexError, OSError, ValueError, tarfile.TarError, zipfile.BadZipFile, zlib.error),
    *(RuntimeError, NotImplementedError),
)


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def kind_of(path: Path) -> Kind | None:
    # By the start alone: a TFLite file with metadata ends in a zip directory.
    with path.open("rb") as file:
        head = file.read(512)
    if head.startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as unzipped:
                return "tar" if _is_tar(unzipped.read(512)) else "gzip"
        except _DAMAGE:
            return "gzip"  # Unpacking will say what is wrong.
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    return "tar" if _is_tar(head) else None


# A member's path, the size that it claims, and its contents if it is a plain file.
_Members = Iterator[tuple[str, int, IO[bytes] | gzip.GzipFile | None]]


def _gzip_members(path: Path) -> _Members:
    with gzip.open(path) as contents:
        yield path.stem if path.suffix.lower() == ".gz" else path.name, 0, contents


def _tar_members(path: Path) -> _Members:
    with tarfile.open(path) as archive:
        for member in archive:
            yield member.name, member.size, archive.extractfile(member) if member.isfile() else None
        # gzip's checksum comes last, and tarfile stops short of it.
        assert archive.fileobj is not None
        archive.fileobj.read(1 << 20)


def _zip_members(path: Path) -> _Members:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            contents = None if member.is_dir() else archive.open(member)
            yield member.filename, member.file_size, contents


_READERS = {"gzip": _gzip_members, "tar": _tar_members, "zip": _zip_members}


def member_path(text: str) -> PurePosixPath:
    """A path in an archive, however the system that wrote it spells paths."""
    return PurePosixPath(text.replace("\\", "/"))


def _is_macos_litter(path: PurePosixPath) -> bool:
    return "__MACOSX" in path.parts or path.name.startswith("._")


def _unpack(members: _Members, name: str, folder: Path, max_bytes: int) -> list[Path]:
    too_large = UserError(
        f"{name} unpacks to more than {max_bytes >> 30} GiB or {MAX_MEMBERS} files.",
        "Unpack it yourself, and give only the file that is needed.",
    )
    files = set()
    room = max_bytes
    for count, (text, claimed_size, contents) in enumerate(members, start=1):
        member = member_path(text)
        if member.is_absolute() or ".." in member.parts:
            raise UserError(
                f"{name} holds {shorten(text)!r}, a path that escapes the archive.",
                "If you trust it, pack it again with relative paths.",
            )
        if count > MAX_MEMBERS or claimed_size > room:
            raise too_large
        if contents is None or _is_macos_litter(member):
            continue
        destination = folder / member
        destination.parent.mkdir(parents=True, exist_ok=True)
        with destination.open("wb") as file:
            while block := contents.read(1 << 20):
                room -= file.write(block)
                if room < 0:
                    raise too_large
        files.add(destination)
    return sorted(files)


def unpack(path: Path, kind: Kind, name: str, folder: Path, max_bytes: int) -> list[Path]:
    """Writes an archive's plain files, and no links, under `folder`. Errors call it `name`."""
    try:
        return _unpack(_READERS[kind](path), name, folder, max_bytes)
    except _DAMAGE as error:
        raise UserError(
            f"{name} can't be unpacked: {shorten(error)}.",
            "It may be truncated. Download or pack it again.",
        ) from error
