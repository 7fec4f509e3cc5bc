"""The one definition of a result file, for every writer and reader. See docs/results.md."""

import datetime
from pathlib import Path
from typing import Literal

import msgspec

from iree_bench import files
from iree_bench.errors import UserError, shorten
from iree_bench.results.measurements import Check, Metric

FORMAT_VERSION = 1

Status = Literal["ok", "failed", "skipped"]


class Machine(msgspec.Struct):
    cpu: str
    cores: int
    os: str
    load: float  # The one-minute average as the benchmark began.


class Result(msgspec.Struct, omit_defaults=True):
    id: str
    model: str
    platform: str
    status: Status
    reason: str | None = None  # Why it failed or was skipped.
    known_failure: str | None = None  # Why it was expected to fail, if it then did.
    check: Check | None = None
    metrics: dict[str, Metric] = {}
    dispatch_instructions: dict[str, int] = {}  # kernel_instructions by kernel, costliest first.
    note: str | None = None  # Why a metric is missing.
    target: str | None = None
    variant: str | None = None
    device: str | None = None
    run_config: str | None = None
    driver: str | None = None
    threads: int | None = None
    labels: dict[str, str] = {}
    flags: dict[str, list[str]] = {}
    digests: dict[str, str] = {}
    versions: dict[str, str] = {}
    compiled_at: datetime.datetime | None = None
    machine: Machine | None = None
    emulated_cpu: str | None = None
    commit: str | None = None
    dirty: bool = False  # Whether tracked files differed from the commit.

    @property
    def is_unexpected_failure(self) -> bool:
        return self.status == "failed" and not self.known_failure


class _Header(msgspec.Struct):
    format_version: int


class _ResultFile(_Header):
    results: list[Result]


def write_results(path: Path, results: list[Result]) -> None:
    files.write_json(path, _ResultFile(FORMAT_VERSION, results))


def parse_results(data: bytes, name: str) -> list[Result]:
    """The results in a file's contents. Errors call the file `name`."""
    try:
        version = msgspec.json.decode(data, type=_Header).format_version
        if version != FORMAT_VERSION:
            raise UserError(
                f"{name} has format version {version}, and this tool reads {FORMAT_VERSION}.",
                "Update rules_iree_bench.",
            )
        return msgspec.json.decode(data, type=_ResultFile).results
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(
            f"{name} isn't a result file: {shorten(error)}.", "Run the benchmarks again."
        ) from error
