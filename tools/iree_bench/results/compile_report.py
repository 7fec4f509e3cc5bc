"""What a compile leaves beside its module."""

import datetime
import os
from pathlib import Path
from typing import Self

import msgspec

from iree_bench.base import files
from iree_bench.results.measurements import Metric


def this_second() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC).replace(microsecond=0)


class CompileReport(msgspec.Struct):
    """The file is dated `compiled_at`. No cache keeps that date, which gives a cached copy away."""

    compiler: str = "unknown"
    metrics: dict[str, Metric] = {}
    failure: str | None = None  # Only a known failure gets this far.
    repairs: list[str] = []
    compiled_at: datetime.datetime = msgspec.field(default_factory=this_second)

    def write(self, path: Path) -> None:
        files.write_json(path, self)
        os.utime(path, (self.compiled_at.timestamp(),) * 2)

    @classmethod
    def read(cls, path: Path) -> Self:
        report = files.read_json(path, cls)
        if compile_time := report.metrics.get("compile_time"):
            compile_time.cached = path.stat().st_mtime != report.compiled_at.timestamp()
        return report


class AssemblyReport(msgspec.Struct):
    """What ptxas says of a CUDA module."""

    metrics: dict[str, Metric] = {}
    kernel_metrics: dict[str, dict[str, int]] = {}
    versions: dict[str, str] = {}
    failure: str | None = None  # Why it refuses the PTX.
    note: str | None = None  # Why it couldn't be asked.


class PresetReport(msgspec.Struct):
    applied: list[str]
    cpu_nanoseconds: int
