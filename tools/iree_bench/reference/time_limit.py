"""Stops a reference that never ends."""

import contextlib
import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from iree_bench.base import errors
from iree_bench.contracts.model import CheckSettings
from iree_bench.reference.cases import Limiter

_T = TypeVar("_T")

_DEFAULT_SECONDS = 600
_UNWINDING_SECONDS = 2


class TimeLimit:
    """Limits each inference, so that more inputs need no higher limit."""

    def __init__(self, seconds: float, expire: Callable[[], None]) -> None:
        self._seconds, self._expire = seconds, expire
        self._timer: threading.Timer | None = None

    def restart(self) -> None:
        self.stop()
        self._timer = threading.Timer(self._seconds, self._expire)
        self._timer.daemon = True
        self._timer.start()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def for_each(self, cases: Iterable[_T]) -> Iterator[_T]:
        for case in cases:
            self.restart()
            yield case


@contextlib.contextmanager
def on_each_case(target: str, settings: CheckSettings, scratch: Path) -> Iterator[Limiter]:
    """A limit that ends this program, even while a framework's native code runs."""
    seconds = settings.reference_timeout or _DEFAULT_SECONDS

    def expire() -> None:
        errors.say(
            f"{target}: The framework didn't finish one inference in {seconds} s.\n"
            "If a loop depends on an input, give valid ones with input_ranges or input_data. If the"
            " model is that slow, raise reference_timeout."
        )
        # The signal ends any child too, but Python heeds it only between calls of native code.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        threading.Event().wait(_UNWINDING_SECONDS)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    limit = TimeLimit(seconds, expire)
    try:
        yield limit.for_each
    finally:
        limit.stop()
