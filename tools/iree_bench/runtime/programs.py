"""IREE's two run tools. Their exit codes aren't trusted: what was asked for must be there."""

import dataclasses
import difflib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec

from iree_bench.base import process
from iree_bench.base.errors import UserError, shorten
from iree_bench.runtime.commands import Invocation

_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
_DISPATCH_EVENTS = [
    "--device_profiling_mode=dispatch-events,executable-metadata",
    "--print_device_statistics",
]
_DISPATCH_TOTAL = re.compile(r"^  dispatch (\S+) +count=\d+ total=([\d.]+) ([num]?s) ", re.M)
_REMEDY = (
    "`bench diagnose` on this target finds the node, the flag or the platform that causes it."
    " `bench explain` prints the commands."
)


class _Row(msgspec.Struct):
    """One row of Google Benchmark's JSON."""

    name: str
    real_time: float
    time_unit: str
    error_occurred: bool = False
    calls: float | None = None  # Only a dispatch's row has it.

    @property
    def nanoseconds(self) -> int:
        return round(self.real_time * _NANOSECONDS[self.time_unit])


class _Timings(msgspec.Struct):
    benchmarks: list[_Row]


def _rows(finished: process.Finished) -> list[_Row]:
    try:
        return msgspec.json.decode(finished.stdout, type=_Timings).benchmarks
    except msgspec.DecodeError:
        return []


def _missing(tool: Path, what: str, finished: process.Finished) -> UserError:
    said = shorten(finished.stderr or finished.stdout) or "nothing"
    return UserError(f"{tool.name} gave no {what}. It printed: {said}", _REMEDY)


class Peaks(NamedTuple):
    """The most bytes that the allocator held of each kind of memory."""

    host: int
    device: int


def peak_memory(finished: process.Finished) -> Peaks | None:
    """Reads the allocator's statistics. An allocator that keeps none prints nothing, or zeros."""
    host, device = (
        sum(map(int, re.findall(rf"{kind}_LOCAL: +(\d+)B peak", finished.stderr)))
        for kind in ("HOST", "DEVICE")
    )
    return Peaks(host, device) if host or device else None


class Launcher(Protocol):
    def __call__(self, command: process.Command, *, remedy: str) -> process.Finished: ...


@dataclasses.dataclass(frozen=True)
class Runtime:
    run_module: Path
    benchmark_module: Path
    launch: Launcher = process.run
    exist: Callable[[Sequence[Path]], bool] = lambda paths: all(map(Path.exists, paths))

    def infer(self, invocation: Invocation, outputs: Sequence[Path]) -> process.Finished:
        """Writes the outputs as raw files. Only this one of the two tools refuses unknown flags."""
        finished = self.launch(invocation.run_command(self.run_module, outputs), remedy=_REMEDY)
        if not self.exist([*dict.fromkeys(outputs)]):
            raise _missing(self.run_module, "outputs", finished)
        return finished

    def load_only(self, invocation: Invocation) -> None:
        """Runs the module's initializers, and no inference."""
        command = invocation.benchmark_command(self.benchmark_module)
        finished = self.launch([*command, "--benchmark_list_tests=true"], remedy=_REMEDY)
        if f"BM_{invocation.function}/" not in finished.stdout:
            raise _missing(self.benchmark_module, "list of functions", finished)

    def check_timing_flags(self, invocation: Invocation) -> None:
        """iree-benchmark-module would ignore a mistyped one."""
        if not invocation.timing_flags:
            return
        usage = self.launch([self.benchmark_module, "--help"], remedy=_REMEDY).stdout
        known = re.findall(r"--benchmark_\w+", usage)
        for flag in invocation.timing_flags:
            name = flag.partition("=")[0]
            if name not in known:
                nearest = difflib.get_close_matches(name, known, n=1)
                raise UserError(
                    f"{self.benchmark_module.name} has no flag {name}.",
                    f"Did you mean {nearest[0]}?" if nearest else "Remove it from flags.",
                )

    def latency(self, invocation: Invocation) -> int:
        """One sample, in ns: the mean wall time of an inference in one process."""
        finished = self.launch(invocation.benchmark_command(self.benchmark_module), remedy=_REMEDY)
        for row in _rows(finished):
            ours = row.name.startswith(f"BM_{invocation.function}/")
            if ours and not row.error_occurred and row.real_time > 0:
                return round(row.nanoseconds / invocation.inferences)
        raise _missing(self.benchmark_module, "time", finished)

    def _dispatch_rows(self, invocation: Invocation) -> dict[str, int]:
        command = [*invocation.benchmark_command(self.benchmark_module), "--dispatch_statistics"]
        rows = _rows(self.launch(command, remedy=_REMEDY))
        return {row.name.partition("/")[2]: row.nanoseconds for row in rows if row.calls}

    def _dispatch_events(self, invocation: Invocation) -> dict[str, int]:
        """Vulkan has only these: the GPU's own timestamps of one inference."""
        command = [*invocation.run_command(self.run_module, []), "--output=", *_DISPATCH_EVENTS]
        finished = self.launch(command, remedy=_REMEDY)
        repeats = int(invocation.dispatch_repeats or 1)
        return {
            name: round(float(total) * _NANOSECONDS[unit] / repeats)
            for name, total, unit in _DISPATCH_TOTAL.findall(finished.stdout + finished.stderr)
        }

    def dispatch_times(self, invocation: Invocation) -> dict[str, int]:
        """Each kernel's ns in one inference, costliest first. Not every driver has them."""
        try:
            times = self._dispatch_rows(invocation) or self._dispatch_events(invocation)
        except process.ToolError as error:
            if error.status < 0:
                raise
            return {}
        costliest = sorted(times.items(), key=lambda item: -item[1])
        return {name: round(time / invocation.inferences) for name, time in costliest}
