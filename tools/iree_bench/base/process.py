"""Starts IREE's tools, and turns their failures into short errors."""

import contextlib
import dataclasses
import os
import re
import resource
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from iree_bench.base import signals
from iree_bench.base.errors import UserError, shorten

Command = Sequence[str | Path]

# A diagnostic can quote a whole model.
_MAX_OUTPUT_BYTES = 4 << 20
_WATCH_SECONDS = 1
_MAX_SUMMARY_LINES = 4
_CAUSE = re.compile(r"error|unknown|did you mean|assertion|[A-Z_]{7,};", re.IGNORECASE)
# IREE gives the last of these for any 32-bit Arm CPU, whose features LLVM knows all the same.
_NOISE = re.compile(
    r"\s*#\d+ 0x|Traceback|  File \"|.*FLAGS ERROR|.*: note: |.*Resolution of CPU to CPU-features"
)
_LOCATION_IN_TOOL = re.compile(r"^\S+\.(c|cc|cpp|h):\d+: |\s+Try: '.*")
_CRASHES = {
    signal.SIGABRT,
    signal.SIGBUS,
    signal.SIGFPE,
    signal.SIGILL,
    signal.SIGSEGV,
    signal.SIGTRAP,
}
_KILLED = (
    "Linux does that when the memory runs out. Free some, or use a machine that has more. In a"
    " build, the model's memory_gib keeps Bazel from starting too much at once."
)


@dataclasses.dataclass(frozen=True)
class Finished:
    stdout: str
    stderr: str
    cpu_seconds: float


class ToolError(UserError):
    """A tool ended badly."""

    def __init__(self, tool: str, status: int, stderr: str, remedy: str) -> None:
        ending = describe_ending(status)
        lines = summarize(stderr)
        remedy = _KILLED if status == -signal.SIGKILL else remedy
        super().__init__("\n  ".join([f"{tool} {ending}{':' if lines else '.'}", *lines]), remedy)
        self.status, self.summary, self.stderr = status, lines, stderr
        self.ending = f"{tool} {ending}"
        self.repeatable = status > 0 or is_crash(status)


def is_crash(status: int) -> bool:
    """Whether a process ended by its own fault, and not by a kill."""
    return -status in _CRASHES


def describe_ending(status: int) -> str:
    if status >= 0:
        return f"exited with {status}"
    return f"died of {next((s.name for s in signal.Signals if s == -status), f'signal {-status}')}"


def summarize(stderr: str) -> list[str]:
    """The few lines of a tool's output that say what went wrong."""
    lines = [line for line in stderr.splitlines() if line.strip() and not _NOISE.match(line)]
    causes = [line for line in lines if _CAUSE.search(line[:500])] or lines
    short = dict.fromkeys(shorten(_LOCATION_IN_TOOL.sub("", line[:1000])) for line in causes)
    return list(short)[:_MAX_SUMMARY_LINES]


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _wait(process: subprocess.Popen[bytes], watch: Callable[[], None] | None) -> None:
    # Popen's own time-out polls, which would wake a core 20 times a second during a timed run.
    waiter = threading.Thread(target=process.wait, daemon=True)
    with signals.ended_with_block(process):
        waiter.start()
        waiter.join(_WATCH_SECONDS)
        while waiter.is_alive():
            if watch:
                watch()
            waiter.join(_WATCH_SECONDS)


def run(
    command: Command,
    *,
    remedy: str,
    name: str = "",
    cwd: Path | None = None,
    environment: Mapping[str, str] = {},
    watch: Callable[[], None] | None = None,
    reading: Path | None = None,
    writing: Path | None = None,
) -> Finished:
    """Runs a tool to its end. If it fails, the error offers `remedy`.

    `environment` adds to this program's. `watch` is called every second, and may raise to end it.
    `reading` and `writing` are files for its standard input and output.
    """
    name = name or Path(command[0]).name
    cpu_before = _children_cpu_seconds()
    with (
        reading.open("rb") if reading else contextlib.nullcontext(subprocess.DEVNULL) as stdin,
        writing.open("w+b") if writing else tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                # Symbolizing a crash takes LLVM seconds, and the trace isn't shown.
                env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1", **environment},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
            )
        except OSError as error:
            raise UserError(
                f"{name} can't be started: {error.strerror}.",
                "Check that it is an executable for this machine.",
            ) from error
        _wait(process, watch)
        finished = Finished(_head(stdout), _head(stderr), _children_cpu_seconds() - cpu_before)
    if process.returncode:
        raise ToolError(name, process.returncode, finished.stderr, remedy)
    return finished


def _head(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MAX_OUTPUT_BYTES).decode(errors="replace")


@contextlib.contextmanager
def stderr_discarded() -> Iterator[None]:
    """Silences a library, native code included. An exception's message is printed later."""
    with os.fdopen(os.dup(2)) as original, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
