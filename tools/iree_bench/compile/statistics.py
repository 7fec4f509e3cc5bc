"""Sizes and counts, taken from the one compile that makes the module."""

import zipfile
from pathlib import Path

import msgspec

from iree_bench.results.measurements import Metric


class _Global(msgspec.Struct, rename="kebab"):
    constant_size: int


class _Execution(msgspec.Struct, rename="kebab"):
    dispatch_count: int


class _Aggregate(msgspec.Struct):
    execution: _Execution
    globals: _Global = msgspec.field(name="global")


class _Dump(msgspec.Struct, rename="kebab"):
    stream_aggregate: _Aggregate


def dump_flags(dump: Path) -> list[str]:
    return [
        "--iree-scheduling-dump-statistics-format=json",
        f"--iree-scheduling-dump-statistics-file={dump}",
    ]


def _code_size(vmfb: Path) -> int | None:
    """A module is also a zip file of its bytecode, its constants (*.bin) and its kernels."""
    try:
        with zipfile.ZipFile(vmfb) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile:
        return None
    return sum(
        member.file_size
        for member in members
        if member.filename != "module.fb" and not member.filename.endswith(".bin")
    )


def collect(vmfb: Path, dump: Path) -> dict[str, Metric]:
    """The metrics that can be had. Some flags switch off the zip directory or the dump."""
    metrics = {"module_size": Metric("bytes", [vmfb.stat().st_size])}
    if (code_size := _code_size(vmfb)) is not None:
        metrics["code_size"] = Metric("bytes", [code_size])
    if dump.exists() and dump.stat().st_size:
        totals = msgspec.json.decode(dump.read_bytes(), type=_Dump).stream_aggregate
        metrics["constant_size"] = Metric("bytes", [totals.globals.constant_size])
        metrics["dispatch_count"] = Metric("count", [totals.execution.dispatch_count])
    return metrics
