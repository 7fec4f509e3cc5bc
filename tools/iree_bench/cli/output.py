"""Where the commands write."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from iree_bench.base import files
from iree_bench.base.errors import UserError

_REMEDY = "Give --output a file in a writable folder."


def check_writable(path: Path) -> None:
    """Call this before long work, so that the work isn't lost."""
    existing = next((folder for folder in path.absolute().parents if folder.exists()), path)
    # A device, such as /dev/null, would be replaced like any file.
    if (
        (path.exists() and not path.is_file())
        or not existing.is_dir()
        or not os.access(existing, os.W_OK)
    ):
        raise UserError(f"{path} can't be written.", _REMEDY)


def check_not_an_input(output: Path | None, inputs: Iterable[Path | None]) -> None:
    if output and output.resolve() in (each.resolve() for each in inputs if each):
        raise UserError(f"{output} is an input, and would be lost.", "Give --output another file.")


def emit(text: str, path: Path | None) -> None:
    """To the file, whole or not at all, or else to stdout."""
    data = text.encode(errors="replace")  # An argument may be in no encoding.
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    check_writable(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write(path, data)
    except OSError as error:
        raise UserError(f"{path} can't be written: {error.strerror}.", _REMEDY) from error
