"""Errors that a user can act on."""

import contextlib
import errno
import os
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from iree_bench.base import signals

INTERNAL_ERROR = os.EX_SOFTWARE

_TRACEBACK_VARIABLE = "IREE_BENCH_TRACEBACK"
_MAX_LINE = 240
_MAX_LISTED = 12


class UserError(Exception):
    """Shown as its cause and its remedy, with no traceback."""

    repeatable = True  # Whether the same inputs would give it again, so that it may be cached.
    summary: Sequence[str] = ()  # Another program's own words, if the cause quotes any.

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}\n{remedy}" if remedy else cause)
        self.cause, self.remedy = cause, remedy


class Interruption(UserError):  # noqa: N818
    """A kill, a hang or a broken machine."""

    repeatable = False


def say(text: str) -> None:
    """Tells of progress on stderr, which leaves stdout to a command's answer."""
    print(text, file=sys.stderr, flush=True)


def is_out_of_room(error: BaseException) -> bool:
    """Whether the disk is at fault, and not the file that was being read."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _explained(error: Exception) -> UserError | None:
    """The error as a user should see it, or None if it is a bug."""
    if isinstance(error, UserError):
        return error
    if isinstance(error, MemoryError):
        return Interruption("The memory ran out.", "Free some, or use a machine that has more.")
    if isinstance(error, OSError) and error.strerror:
        where = f"{shorten(error.filename)}: " if error.filename else ""
        remedy = (
            "Make room on the disk. Temporary files go to $TMPDIR."
            if is_out_of_room(error)
            else "Check the path and its permissions."
        )
        return Interruption(f"{where}{error.strerror}.", remedy)
    return None


def _describe_bug(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    package = str(Path(__file__).parents[1])
    frame = ([each for each in frames if each.filename.startswith(package)] or frames)[-1]
    return (
        f"Internal error in {frame.filename.removeprefix(package + '/')}, line {frame.lineno}:"
        f" {type(error).__name__}: {shorten(error)}\n"
        f"This is a bug in rules_iree_bench. To see the details, set {_TRACEBACK_VARIABLE}=1."
    )


@contextlib.contextmanager
def reported_for(target: str, exit_code: int = 1) -> Iterator[None]:
    """Ends the program on any error, with a short message that names the target.

    A signal unwinds the block first, and gives the status that a shell would.
    """
    try:
        with signals.unwinding():
            yield
    except KeyboardInterrupt as interrupt:
        sys.exit(signals.exit_status(interrupt))
    except Exception as error:
        if os.environ.get(_TRACEBACK_VARIABLE):
            traceback.print_exc()
        explained = _explained(error)
        say(f"{target}: {explained or _describe_bug(error)}")
        sys.exit(exit_code if explained else INTERNAL_ERROR)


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


def raise_unless_repeatable(error: BaseException) -> None:
    """For code that can do without what failed, unless the machine is at fault."""
    if isinstance(error, MemoryError | OSError) or not getattr(error, "repeatable", True):
        raise error
