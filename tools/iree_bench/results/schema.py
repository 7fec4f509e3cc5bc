"""The one definition of a result file, for every writer and reader. See docs/results.md."""

import datetime
import statistics
from pathlib import Path
from typing import Literal

import msgspec

from iree_bench.base import files
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.results.checks import Check
from iree_bench.results.estimates import Estimate, Layer
from iree_bench.results.measurements import Metric
from iree_bench.results.units import format_ratio, format_value
from iree_bench.tables.metrics import LATENCY, SPEEDS

FORMAT_VERSION = 1
REWRITES_KEY = "mends"  # Where `flags` keeps the rewrites in this version.

Status = Literal["ok", "failed", "skipped"]


class Machine(msgspec.Struct, omit_defaults=True):
    cpu: str
    cores: int
    os: str
    load: float | None = None  # The one-minute average as the benchmark began.
    pinned_cores: list[int] = []
    governor: str | None = None
    # The least and the most, between samples.
    megahertz: tuple[int, int] | None = None
    celsius: tuple[float, float] | None = None
    gpu: str | None = None
    gpu_driver: str | None = None
    software_gpu: bool = False

    @property
    def name(self) -> str:
        """Times can be compared between machines of one name."""
        gpu = f", {self.gpu}{' (software)' if self.software_gpu else ''}" if self.gpu else ""
        return f"{self.cpu}, {self.cores} cores{gpu}"

    @property
    def set_up(self) -> dict[str, str]:
        """What can differ on one machine, and move a time."""
        parts = {
            "pinned cores": ", ".join(map(str, self.pinned_cores)),
            "governor": self.governor,
            "GPU driver": self.gpu_driver,
        }
        return {name: value for name, value in parts.items() if value}


class Peer(msgspec.Struct, omit_defaults=True):
    """The model's own framework. Each of its samples was taken together with one of IREE's."""

    name: str
    latency: Metric
    check: Check
    wider_features: list[str] = []  # The CPU's, which the peer could use and the module couldn't.

    @property
    def advantage(self) -> str | None:
        if not self.wider_features:
            return None
        return f"{self.name} could use {listing(self.wider_features)}, which the platform lacks"


class Preset(msgspec.Struct):
    name: str
    applied: list[str]


class Kernel(msgspec.Struct, gc=False):
    name: str
    layers: list[str]  # The source model's. Layers of one shape may share a kernel.
    cost: int  # In one inference.


class Profile(msgspec.Struct):
    unit: Literal["ns", "count"]  # The emulator counts instructions.
    kernels: list[Kernel]  # The costliest first.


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
    kernel_metrics: dict[str, dict[str, int]] = {}  # For CUDA, other metrics by kernel.
    approximate_instructions: list[str] = []  # A real GPU may give other last bits for these.
    profile: Profile | None = None
    layers: list[Layer] = []  # A library's, in the order in which they run.
    estimate: Estimate | None = None  # Whenever there are estimated metrics.
    peer: Peer | None = None
    note: str | None = None  # Why a metric is missing.
    warnings: list[str] = []  # What may have spoilt the measurement.
    target: str | None = None
    variant: str | None = None
    device: str | None = None
    run_config: str | None = None
    driver: str | None = None
    threads: int | None = None
    shape: list[str] = []  # For a dynamic module, each input's type.
    size: int | None = None  # The product of the dynamic dimensions of the first of those.
    generate: dict[str, int] = {}
    labels: dict[str, str] = {}
    flags: dict[str, list[str]] = {}  # By stage.
    preset: Preset | None = None
    repairs: list[str] = []  # What was changed, so that IREE would run the model.
    digests: dict[str, str] = {}
    versions: dict[str, str] = {}
    compiled_at: datetime.datetime | None = None
    machine: Machine | None = None
    emulated_cpu: str | None = None
    pairing: str | None = None  # Shared by two results whose latency samples were taken in turns.
    commit: str | None = None
    committed_at: datetime.datetime | None = None
    dirty: bool = False  # Whether tracked files differed from the commit.

    @property
    def is_unexpected_failure(self) -> bool:
        return self.status == "failed" and not self.known_failure

    @property
    def is_unanalysed(self) -> bool:
        """Whether Bazel failed so early that a label has to stand in for the id."""
        return self.status == "failed" and self.id == self.target

    @property
    def latency(self) -> Metric | None:
        return self.metrics.get(LATENCY)

    def add_rates(self) -> None:
        """Computes them from the latency, so call it whenever that has new samples."""
        counts = {"tokens_per_second": 1 if self.generate else None, "throughput": self.size}
        for name, count in counts.items():
            if count and self.latency:
                rates = [count * 1e9 / each for each in self.latency.samples]
                self.metrics = self.metrics | {name: Metric("per_second", rates)}

    @property
    def speed(self) -> str | None:
        """The metric that says how fast it is."""
        return next((name for name in SPEEDS if name in self.metrics), None)

    @property
    def kernel_costs(self) -> Profile | None:
        """The profile or, without one, the emulator's counts, which name no layers."""
        if self.profile or not self.dispatch_instructions:
            return self.profile
        return Profile("count", [Kernel(k, [], n) for k, n in self.dispatch_instructions.items()])

    def kernels_by(self, metric: str) -> list[Kernel]:
        """Each with its part of one of the `kernel_metrics` as its cost."""
        layers = {each.name: each.layers for each in self.profile.kernels} if self.profile else {}
        parts = self.kernel_metrics.get(metric, {})
        return [Kernel(name, layers.get(name, []), part) for name, part in parts.items()]

    @property
    def peer_ratio(self) -> float | None:
        """IREE's time over the peer's."""
        if not (self.peer and self.latency):
            return None
        pairs = zip(self.latency.samples, self.peer.latency.samples, strict=True)
        return statistics.median(ours / theirs for ours, theirs in pairs)

    @property
    def peer_summary(self) -> str | None:
        if not (self.peer and (ratio := self.peer_ratio)):
            return None
        took = format_value(self.peer.latency.median, "ns")
        summary = f"{self.peer.name} takes {took}, and IREE {format_ratio(ratio)} as long"
        return ". ".join(filter(None, [summary, self.peer.advantage]))

    @property
    def approximation_note(self) -> str | None:
        if not self.approximate_instructions:
            return None
        used = listing(self.approximate_instructions)
        return f"A real GPU may give other last bits than the emulator for {used}."

    @property
    def outcome(self) -> str:
        """The status and the check, in a word or two."""
        if self.known_failure:
            return "known failure"
        if self.status != "ok":
            return self.status
        return self.check.verdict if self.check else "compiled"


class _Header(msgspec.Struct):
    format_version: int


class _ResultFile(_Header):
    results: list[Result]


def format_results(results: list[Result]) -> str:
    return files.format_json(_ResultFile(FORMAT_VERSION, results)).decode()


def write_results(path: Path, results: list[Result]) -> None:
    files.write_json(path, _ResultFile(FORMAT_VERSION, results))


def parse_results(data: bytes | str, name: str) -> list[Result]:
    """The results in a file's contents. Errors call the file `name`."""
    try:
        version = msgspec.json.decode(data, type=_Header).format_version
        if version != FORMAT_VERSION:
            raise UserError(
                f"{name} has format version {version}, and this tool reads {FORMAT_VERSION}.",
                "Update rules_iree_bench, or run the benchmarks again.",
            )
        return msgspec.json.decode(data, type=_ResultFile).results
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(
            f"{name} isn't a result file: {shorten(error)}.", "Run the benchmarks again."
        ) from error
    except RecursionError as error:
        raise UserError(
            f"{name} isn't a result file: it is nested about 1,000 deep or more.",
            "Run the benchmarks again.",
        ) from error
