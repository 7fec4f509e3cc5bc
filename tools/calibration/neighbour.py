"""A busy neighbour. Steady load is easy to cancel, so this one comes and goes."""

import contextlib
import multiprocessing
import os
import random
import time
from collections.abc import Iterator

_MEAN_SECONDS = 0.3
_BUFFER_BYTES = 64 << 20  # More than the caches hold.


def _come_and_go(seed: int, parent: int) -> None:
    chance, buffer = random.Random(seed), bytearray(_BUFFER_BYTES)
    while os.getppid() == parent:
        until = time.monotonic() + chance.expovariate(1 / _MEAN_SECONDS)
        while time.monotonic() < until:
            buffer.reverse()
        time.sleep(chance.expovariate(1 / _MEAN_SECONDS))


@contextlib.contextmanager
def busy() -> Iterator[None]:
    """As many processes as there are cores, each churning memory half of the time."""
    with contextlib.ExitStack() as stack:
        for core in os.sched_getaffinity(0):
            process = multiprocessing.Process(target=_come_and_go, args=(core, os.getpid()))
            process.start()
            stack.callback(process.kill)
        yield
