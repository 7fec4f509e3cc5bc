"""Standard output and standard error, which may be full, closed or in another encoding."""

import contextlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any

from iree_bench.base.errors import Interruption
from iree_bench.base.signals import Terminated

_STDOUT, _STDERR = 1, 2


def _discard(descriptor: int) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    if nowhere == descriptor:
        os.set_inheritable(descriptor, True)
    else:
        os.dup2(nowhere, descriptor)
        os.close(nowhere)


class _Stream(io.FileIO):
    """Raises no OSError, since argparse and rich would hide it or exit with 1."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            _discard(self.fileno())  # Or Python would try again as it exits.
            if self.fileno() == _STDERR:
                return len(data)  # Losing the progress is no reason to lose the work.
            if isinstance(error, BrokenPipeError):  # As under `| head`.
                raise Terminated(signal.SIGPIPE) from error
            raise Interruption(
                f"Standard output can't be written: {error.strerror}.",
                "Make room on the disk, or send the output elsewhere.",
            ) from error


def _text_stream(descriptor: int) -> io.TextIOWrapper:
    buffer = io.BufferedWriter(_Stream(descriptor, "w", closefd=False))
    return io.TextIOWrapper(buffer, "utf-8", "backslashreplace", line_buffering=True)


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    """Makes both streams UTF-8, as every output file is, and reports output that is lost."""
    for descriptor, stream in enumerate((sys.stdin, sys.stdout, sys.stderr)):
        if stream is None:  # It is closed, and the next file to be opened would take its place.
            _discard(descriptor)
    sys.stdout, sys.stderr = _text_stream(_STDOUT), _text_stream(_STDERR)
    try:
        yield
    finally:
        sys.stdout.flush()
