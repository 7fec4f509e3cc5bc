"""Reports a long run's progress, and ends one that makes none."""

import time

from iree_bench.base.errors import Interruption, say

# Bazel shows an action's output only at its end, so `bench run` looks for these lines meanwhile.
PROGRESS_PREFIX = "Emulating "
_REPORT_SECONDS = 20


class Watchdog:
    def __init__(self, target: str, stall_seconds: float) -> None:
        self._stage = ""
        self._target = target
        self._stall_seconds = stall_seconds
        self._started = self._advanced = self._reported = time.monotonic()

    def begin(self, stage: str) -> None:
        self._stage = stage
        self._advanced = time.monotonic()

    def check(self, *, advanced: bool, status: str) -> None:
        now = time.monotonic()
        if advanced:
            self._advanced = now
        if now - self._advanced > self._stall_seconds:
            raise Interruption(
                f"The emulator made no progress for {self._stall_seconds:g} s"
                f" ({self._stage}, {status}).",
                "If it is slow and not hung, raise the iree_device's stall_timeout.",
            )
        if now - self._reported >= _REPORT_SECONDS:
            self._reported = now
            line = f"{self._target}: {self._stage}, {status}, {now - self._started:.0f} s"
            say(PROGRESS_PREFIX + line)
