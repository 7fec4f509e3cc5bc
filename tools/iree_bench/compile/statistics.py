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


def _kernel_sizes(vmfb: Path) -> list[int]:
    """A module is also a zip file of its bytecode, its constants (*.bin) and its kernels."""
    try:
        with zipfile.ZipFile(vmfb) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile:
        return []
    return [
        member.file_size
        for member in members
        if member.filename != "module.fb" and not member.filename.endswith(".bin")
    ]


def collect(vmfb: Path, dump: Path) -> dict[str, Metric]:
    """The metrics that can be had. Some flags switch off the zip directory or the dump."""
    has_dump = dump.exists() and dump.stat().st_size
    totals = json.loads(dump.read_bytes())["stream-aggregate"] if has_dump else None
    metrics = measured(module_size=vmfb.stat().st_size)
    # Kernels may also lie where their size can't be seen, such as in a static library.
    kernels = _kernel_sizes(vmfb)
    if kernels or (totals and not totals["executable"]["executable-count"]):
        metrics |= measured(code_size=sum(kernels))
    if totals:
        metrics |= measured(constant_size=totals["global"]["constant-size"])
        metrics |= measured(dispatch_count=totals["execution"]["dispatch-count"])
    return metrics
