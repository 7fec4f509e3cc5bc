"""Reading and writing files."""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from iree_bench.base.errors import UserError, say

MAX_TEXT_BYTES = 1 << 30

_T = TypeVar("_T")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name to write to, which becomes `path` only if the block succeeds."""
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def format_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=os.fspath)) + b"\n"


def write(path: Path, contents: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(contents)


def write_json(path: Path, value: object) -> None:
    write(path, format_json(value))


def read_json(path: Path, type_: type[_T], locate: Callable[[str], Path] = Path) -> _T:
    """Reads a file that the rules or the tools wrote. `locate` finds each path in it."""
    return msgspec.json.decode(path.read_bytes(), type=type_, dec_hook=lambda _, text: locate(text))


def decode(data: bytes, name: str) -> str:
    """A user's text, in UTF-8 or PowerShell's UTF-16. Errors call it `name`."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise UserError(f"{name} isn't text in UTF-8.", "Save it as UTF-8.") from error


def read_text(path: Path, name: str = "", max_bytes: int = MAX_TEXT_BYTES) -> str:
    """A user's file. Errors call it `name`."""
    name = name or str(path)
    limit = f"{max_bytes >> 30} GiB" if max_bytes >> 30 else f"{max_bytes >> 20} MiB"
    too_large = UserError(f"{name} is larger than {limit}.", "Check the path, or split it up.")
    try:
        if (size := path.stat().st_size) > max_bytes:
            raise too_large
        with path.open("rb") as file:
            data = file.read((size or max_bytes) + 1)  # A pipe or a device tells no size.
    except OSError as error:
        raise UserError(f"{name} can't be read: {error.strerror}.", "Check the path.") from error
    if len(data) > max_bytes:
        raise too_large
    return decode(data, name)


def cache_folder(purpose: str, key: str) -> Path:
    """A folder under $IREE_BENCH_HOME that a later run finds again. It may not exist yet."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = Path(os.environ.get("IREE_BENCH_HOME") or cache / "rules_iree_bench")
    return home / purpose / hashlib.sha256(os.fsencode(key)).hexdigest()[:16]


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other commands out of it meanwhile."""
    folder.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another command to finish with {folder}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        folder.mkdir(exist_ok=True)  # The other command may have removed it.
        yield


def sha256(*paths: Path) -> str:
    """The digest of the files' contents, one after the other."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
