"""Sizes and counts, taken from the one compile that makes the module."""

import json
import zipfile
from pathlib import Path

from iree_bench.results.measurements import Metric, measured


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
    metrics = measured(module_size=vmfb.stat().st_size)
    if (code_size := _code_size(vmfb)) is not None:
        metrics |= measured(code_size=code_size)
    if dump.exists() and dump.stat().st_size:
        totals = json.loads(dump.read_bytes())["stream-aggregate"]
        metrics |= measured(constant_size=totals["global"]["constant-size"])
        metrics |= measured(dispatch_count=totals["execution"]["dispatch-count"])
    return metrics
