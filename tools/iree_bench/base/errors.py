"""Errors that a user can act on."""

import contextlib
import signal
import sys
from collections.abc import Iterable, Iterator

_MAX_LINE = 240
_MAX_LISTED = 12


class UserError(Exception):
    """Shown as its cause and its remedy, with no traceback."""

    repeatable = True  # Whether the same inputs would give it again, so that it may be cached.

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}\n{remedy}" if remedy else cause)
        self.cause, self.remedy = cause, remedy


class Interruption(UserError):  # noqa: N818
    """A kill, a hang or a broken machine."""

    repeatable = False


def say(text: str) -> None:
    """Tells of progress on stderr, which leaves stdout to a command's answer."""
    print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def reported_for(target: str, exit_code: int = 1) -> Iterator[None]:
    """Ends the program on a UserError, naming the target, and on Ctrl-C."""
    try:
        yield
    except UserError as error:
        say(f"{target}: {error}")
        sys.exit(exit_code)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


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
