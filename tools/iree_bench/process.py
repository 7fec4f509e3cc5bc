"""Starts IREE's tools, and turns their failures into short errors."""

import dataclasses
import os
import re
import resource
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from iree_bench.errors import UserError, shorten

Command = Sequence[str | Path]

# A diagnostic can quote a whole model.
_MAX_STDERR_BYTES = 1 << 20
_MAX_SUMMARY_LINES = 4
_CAUSE = re.compile(r"error|unknown|did you mean|assertion|[A-Z_]{7,};", re.IGNORECASE)
_NOISE = re.compile(r"\s*#\d+ 0x|Traceback|  File \"|.*FLAGS ERROR|.*: note: ")
_LOCATION_IN_TOOL = re.compile(r"^\S+\.(c|cc|cpp|h):\d+: |\s+Try: '.*")
_CRASHES = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}


@dataclasses.dataclass(frozen=True)
class Finished:
    stdout: str
    stderr: str
    cpu_seconds: float


class ToolError(UserError):
    """A tool ended badly."""

    def __init__(self, tool: str, status: int, stderr: str, remedy: str) -> None:
        ending = f"exited with {status}" if status > 0 else f"died of {_signal_name(-status)}"
        lines = summarize(stderr)
        super().__init__("\n  ".join([f"{tool} {ending}{':' if lines else '.'}", *lines]), remedy)
        self.status = status

    @property
    def killed(self) -> bool:
        """Whether something outside ended it, so that another try may end otherwise."""
        return self.status < 0 and -self.status not in _CRASHES


def _signal_name(number: int) -> str:
    return next((s.name for s in signal.Signals if s == number), f"signal {number}")


def summarize(stderr: str) -> list[str]:
    """The few lines of a tool's output that say what went wrong."""
    lines = [line for line in stderr.splitlines() if line.strip() and not _NOISE.match(line)]
    causes = [line for line in lines if _CAUSE.search(line[:500])] or lines
    short = dict.fromkeys(shorten(_LOCATION_IN_TOOL.sub("", line[:1000])) for line in causes)
    return list(short)[:_MAX_SUMMARY_LINES]


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: Command, *, remedy: str, name: str = "", cwd: Path | None = None) -> Finished:
    """Runs a tool to its end. If it fails, the error offers `remedy`."""
    name = name or Path(command[0]).name
    cpu_before = _children_cpu_seconds()
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.run(
                command,
                cwd=cwd,
                # Symbolizing a crash takes LLVM seconds, and the trace isn't shown.
                env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                check=False,
            )
        except OSError as error:
            raise UserError(
                f"{name} can't be started: {error.strerror}.",
                "Check that it is an executable for this machine.",
            ) from error
        log.seek(0)
        stderr = log.read(_MAX_STDERR_BYTES).decode(errors="replace")
    if process.returncode:
        raise ToolError(name, process.returncode, stderr, remedy)
    stdout = process.stdout.decode(errors="replace")
    return Finished(stdout, stderr, _children_cpu_seconds() - cpu_before)
