"""Errors that a user can act on."""

import contextlib
import sys
from collections.abc import Iterable, Iterator

_MAX_LINE = 240
_MAX_LISTED = 12


class UserError(Exception):
    """Shown as its cause and its remedy, with no traceback."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}\n{remedy}")
        self.cause = cause
        self.remedy = remedy


@contextlib.contextmanager
def reported_for(target: str, exit_code: int = 1) -> Iterator[None]:
    """Ends the program on a UserError, naming the target."""
    try:
        yield
    except UserError as error:
        print(f"{target}: {error}", file=sys.stderr)
        sys.exit(exit_code)


def shorten(message: object) -> str:
    """Someone else's message as one short line."""
    line = " ".join(str(message).split())
    return line if len(line) <= _MAX_LINE else line[:_MAX_LINE] + "..."


def listing(items: Iterable[object]) -> str:
    """The choices that exist, for an error message."""
    names = [shorten(item) for item in items]
    if len(names) > _MAX_LISTED:
        names[_MAX_LISTED:] = [f"and {len(names) - _MAX_LISTED} more"]
    return ", ".join(names) or "none"
