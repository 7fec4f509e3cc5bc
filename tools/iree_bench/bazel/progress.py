"""Shows the progress of long actions, whose output Bazel holds back until they end."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

from iree_bench.base.errors import say
from iree_bench.emulator.watchdog import PROGRESS_PREFIX

_POLL_SECONDS = 2


def _progress_lines(output_path: Path) -> Iterator[str]:
    # Where Bazel keeps running actions' output. If that ever moves, this just finds nothing.
    for file in output_path.glob("_tmp/actions/stderr-*"):
        with contextlib.suppress(OSError), file.open(errors="replace") as text:
            lines = text.read(1 << 20).split("\n")[:-1]
            yield from (line for line in lines if line.startswith(PROGRESS_PREFIX))


@contextlib.contextmanager
def shown(output_path: Path) -> Iterator[None]:
    seen = set(_progress_lines(output_path))  # An earlier build's.
    finished = threading.Event()

    def follow() -> None:
        while not finished.wait(_POLL_SECONDS):
            for line in _progress_lines(output_path):
                if line not in seen:
                    seen.add(line)
                    say(line)

    threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
