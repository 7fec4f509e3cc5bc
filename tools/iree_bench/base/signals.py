"""Makes a program clean up after SIGTERM and SIGHUP as it does after Ctrl-C."""

import contextlib
import signal
import subprocess
from collections.abc import Iterator
from typing import Any

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_children: set[subprocess.Popen[Any]] = set()


class Terminated(KeyboardInterrupt):
    """A signal asked the program to end. Whatever handles Ctrl-C handles this too."""

    def __init__(self, number: int) -> None:
        super().__init__(signal.Signals(number).name)
        self.number = number


def exit_status(interrupt: KeyboardInterrupt) -> int:
    """What a shell reports for a program that the signal killed."""
    return 128 + (interrupt.number if isinstance(interrupt, Terminated) else signal.SIGINT)


@contextlib.contextmanager
def unwinding() -> Iterator[None]:
    """Makes SIGINT, SIGTERM and SIGHUP raise Terminated in the main thread."""
    is_ending = False

    def end(number: int, _frame: object) -> None:
        nonlocal is_ending
        # `timeout` and CI runners send several signals, which mustn't cut the clean-up short.
        # A person who presses Ctrl-C again means to.
        if is_ending and number != signal.SIGINT:
            return
        is_ending = True
        for child in [*_children]:  # The exception won't reach those of other threads.
            child.kill()
        raise Terminated(number)

    # A signal that is ignored, as under nohup, stays so.
    heeded = [number for number in _ENDING if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, end) for number in heeded}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def ended_with_block(child: subprocess.Popen[Any]) -> Iterator[None]:
    """Kills the child when the block ends or a signal arrives, in whichever thread it began."""
    _children.add(child)
    try:
        yield
    finally:
        child.kill()
        child.wait()
        _children.discard(child)
