"""Where the commands write."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from iree_bench.base import files
from iree_bench.base.errors import UserError, is_out_of_room

_REMEDY = "Give --output a file in a writable folder."


def _followed(path: Path) -> Path:
    """Where the links lead. Unlike Path.resolve, this doesn't raise if they loop."""
    return Path(os.path.realpath(path))


def check_writable(path: Path) -> None:
    """Call this before long work, so that the work isn't lost."""
    existing = next((folder for folder in _followed(path).parents if folder.exists()), path)
    # A device, such as /dev/null, would be replaced like any file.
    if (
        (path.exists() and not path.is_file())
        or not existing.is_dir()
        or not os.access(existing, os.W_OK)
    ):
        raise UserError(f"{path} can't be written.", _REMEDY)


def check_not_an_input(output: Path | None, inputs: Iterable[Path | None]) -> None:
    if output and _followed(output) in (_followed(each) for each in inputs if each):
        raise UserError(f"{output} is an input, and would be lost.", "Give --output another file.")


def emit(text: str, path: Path | None) -> None:
    """To the file, whole or not at all, or else to stdout."""
    data = text.encode(errors="replace")  # An argument may be in no encoding.
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
        return
    check_writable(path)
    try:
        (file := _followed(path)).parent.mkdir(parents=True, exist_ok=True)
        files.write(file, data)
    except OSError as error:
        remedy = "Make room on the disk." if is_out_of_room(error) else _REMEDY
        raise UserError(f"{path} can't be written: {error.strerror}.", remedy) from error
