"""Reads `--flagfile`. Abseil's own reader fails on a byte order mark and on a missing file."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from iree_bench.base.errors import UserError
from iree_bench.base.files import read_text

MAX_NESTING = 16
MAX_BYTES = 1 << 20


def _lines(path: Path) -> list[str]:
    name = f"The flag file {path}"
    text = read_text(path, name, MAX_BYTES)
    if "\0" in text:
        raise UserError(f"{name} isn't text.", "Write one argument on each line.")
    lines = map(str.strip, text.splitlines())
    return [line for line in lines if line and not line.startswith(("#", "//"))]


def expand(arguments: Iterable[str], reading: tuple[Path, ...] = ()) -> Iterator[str]:
    """The arguments, with each flag file's lines in its place. `reading` are the outer files."""
    remaining = iter(arguments)
    for argument in remaining:
        flag, equals, value = argument.partition("=")
        if flag not in ("--flagfile", "-flagfile"):
            yield argument
            continue
        if (name := value if equals else next(remaining, None)) is None:
            raise UserError("--flagfile names no file.", "Write --flagfile=FILE.")
        path = Path(os.path.expanduser(name.strip()))  # noqa: PTH111 (Path's raises for ~nobody.)
        if len(reading) == MAX_NESTING:
            raise UserError(
                f"{reading[0]} nests more than {MAX_NESTING} flag files.", "Join some of them."
            )
        if name and path not in reading:
            yield from expand(_lines(path), (*reading, path))
