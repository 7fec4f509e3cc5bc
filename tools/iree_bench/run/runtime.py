"""Runs a module on this machine, and trusts nothing that the tools don't print."""

import dataclasses
import difflib
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from iree_bench import process
from iree_bench.errors import UserError, shorten
from iree_bench.run.commands import Invocation

_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
_REMEDY = (
    "Check the benchmark's flags, and that this machine has the platform's hardware."
    " `bench explain` prints the commands."
)


class _Row(msgspec.Struct):
    """Of Google Benchmark's JSON."""

    name: str
    real_time: float
    time_unit: str
    error_occurred: bool = False


class _Timings(msgspec.Struct):
    benchmarks: list[_Row]


def _missing(tool: Path, what: str, finished: process.Finished) -> UserError:
    said = shorten(finished.stderr or finished.stdout) or "nothing"
    return UserError(f"{tool.name} gave no {what}. It printed: {said}", _REMEDY)


def infer(run_module: Path, invocation: Invocation, outputs: Sequence[Path]) -> process.Finished:
    """Writes the outputs as raw files. Unlike its sibling, this tool refuses unknown flags."""
    finished = process.run(invocation.run_command(run_module, outputs), remedy=_REMEDY)
    if not all(path.exists() for path in outputs):
        raise _missing(run_module, "outputs", finished)
    return finished


def peak_memory(run_module: Path, invocation: Invocation, outputs: Sequence[Path]) -> int:
    """The most bytes that IREE's buffer allocator holds, from loading through one inference."""
    counted = dataclasses.replace(
        invocation,
        # local-task takes its transient buffers from a pool that the statistics don't see.
        driver="local-sync" if invocation.driver == "local-task" else invocation.driver,
        reuse_buffers=False,
        flags=[*invocation.flags, "--print_statistics=true"],
    )
    finished = infer(run_module, counted, outputs)
    peaks = re.findall(r"(?:HOST|DEVICE)_LOCAL: +(\d+)B peak", finished.stderr)
    if not peaks:
        raise _missing(run_module, "memory statistics", finished)
    return sum(map(int, peaks))


def check_timing_flags(benchmark_module: Path, invocation: Invocation) -> None:
    """iree-benchmark-module would ignore a mistyped one."""
    if not invocation.timing_flags:
        return
    usage = process.run([benchmark_module, "--help"], remedy=_REMEDY).stdout
    known = re.findall(r"--benchmark_\w+", usage)
    for flag in invocation.timing_flags:
        name = flag.partition("=")[0]
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1)
            raise UserError(
                f"{benchmark_module.name} has no flag {name}.",
                f"Did you mean {nearest[0]}?" if nearest else "Remove it from flags.",
            )


def latency(benchmark_module: Path, invocation: Invocation) -> int:
    """One sample, in ns: the mean wall time of an inference in one process."""
    finished = process.run(invocation.benchmark_command(benchmark_module), remedy=_REMEDY)
    try:
        rows = msgspec.json.decode(finished.stdout, type=_Timings).benchmarks
    except msgspec.DecodeError:
        rows = []
    for row in rows:
        ours = row.name.startswith(f"BM_{invocation.function}/")
        if ours and not row.error_occurred and row.real_time > 0:
            return round(row.real_time * _NANOSECONDS[row.time_unit])
    raise _missing(benchmark_module, "time", finished)
