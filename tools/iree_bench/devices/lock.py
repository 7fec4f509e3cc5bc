"""Holds a device through lock.sh, and notices when the connection is lost."""

import os
import select
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base.errors import Interruption, say, shorten

SCRIPT = Path(__file__).with_name("lock.sh").read_text()

_BEATS_PER_SILENCE = 6
_READY = "ready "


class DeviceLock:
    def __init__(self, command: Sequence[str], name: str, silence: int, remedy: str) -> None:
        """`command` starts the script. `remedy` is for a device that can't be reached."""
        self._name, self._silence, self._remedy = name, silence, remedy
        self._lost = False
        self._unread = b""
        self._turn = threading.Lock()
        self._ending = threading.Event()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,  # It must outlive a Ctrl-C, to clean up.
            )
        except OSError as error:
            raise Interruption(
                f"{command[0]} can't be started: {error.strerror}.", "Install it, on PATH."
            ) from error
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def _line(self) -> str | None:
        """The script's next line, or None if the script has ended or is silent."""
        while b"\n" not in self._unread:
            is_there = select.select([self._output], [], [], self._silence)[0]
            if not (more := is_there and self._output.read(4096)):
                self._lost = True
                return None
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return os.fsdecode(line)

    def _ask(self) -> str | None:
        with self._turn:
            try:
                self._input.write(b".")
            except (BrokenPipeError, ValueError):
                self._lost = True
            return None if self._lost else self._line()

    def _beat(self) -> None:
        while not self._ending.wait(self._silence / _BEATS_PER_SILENCE) and self._ask():
            pass

    def take(self) -> Path:
        """Waits until no other benchmark has the device. Returns this one's folder on it."""
        line = self._line()
        if line == "busy":
            say(f"Waiting for another benchmark to leave {self._name}.")
        while line == "busy":
            line = self._ask()
        if line is None:
            self._end()  # For the rest of what it has to say.
            self._errors.seek(0)
            lines = self._errors.read(1 << 16).decode(errors="replace").splitlines()
            said = [shorten(each) for each in lines if each.strip()][-3:]
            why = said or [f"It didn't answer in {self._silence} s."]
            raise Interruption("\n  ".join([f"Taking {self._name} failed:", *why]), self._remedy)
        if not line.startswith(_READY):
            raise Interruption(
                f"Logging in to {self._name} prints {shorten(line)!r}.",
                "Make its shell's start-up files print nothing when there is no terminal.",
            )
        threading.Thread(target=self._beat, daemon=True).start()
        return Path(line.removeprefix(_READY))

    def check(self) -> None:
        if self._lost:
            raise Interruption(
                f"The connection to {self._name} was lost.",
                "The device ends the run and cleans up by itself. Reconnect it, and run again.",
            )

    def confirm(self) -> None:
        """Asks the device, since neither ssh's nor adb's exit code shows a lost connection."""
        self._ask()
        self.check()

    def _end(self) -> None:
        self._ending.set()
        self._input.close()
        try:
            self._process.wait(1 if self._lost else self._silence)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def release(self) -> None:
        """Returns once the device is clean, if it can still be heard."""
        self._end()
        self._lost = True  # For whatever still watches.
        self._errors.close()
