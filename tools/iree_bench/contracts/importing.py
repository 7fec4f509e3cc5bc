"""The requests that a model's own framework answers. bench_rules/private/importer.bzl has them."""

from pathlib import Path
from typing import Any

import msgspec

from iree_bench.contracts.model import Declaration
from iree_bench.contracts.requests import Request
from iree_bench.contracts.workload import Inference, Workload


class Source(msgspec.Struct, frozen=True):
    src: Path
    format: str | None = None  # Otherwise the contents tell.
    declaration: Declaration = Declaration()
    data: list[Path] = []
    packages: Path | None = None  # More of them, for a script.


class Inputs(msgspec.Struct, frozen=True):
    """What iree_model says about its check."""

    check: dict[str, Any] = {}  # CheckSettings, as the user wrote them.
    input_data: list[Path] = []
    expected_outputs: list[Path] = []


class SourceRequest(Request, frozen=True, kw_only=True):
    source: Source
    repairs: bool = True  # Whether to work around IREE's faults.


class Import(SourceRequest, frozen=True, kw_only=True):
    mlir: Path | None = None  # Without it, only the metadata is written.
    metadata: Path | None = None
    flags: list[str] = []  # For the converter.
    names_layers: bool = False
    # With either of these, the weights stay out of the MLIR.
    archive: Path | None = None
    compiler: Path | None = None


class Reference(SourceRequest, frozen=True, kw_only=True):
    output: Path
    inputs: Inputs = Inputs()
    workload: Workload = Inference()


class Dataset(SourceRequest, frozen=True, kw_only=True):
    output: Path
    samples: list[Path]
    labels: Path
    label_column: int | str | None = None
    check: dict[str, Any] = {}


class ForPeer(SourceRequest, frozen=True, kw_only=True):
    output: Path


class MicroArena(SourceRequest, frozen=True, kw_only=True):
    output: Path


class Outline(SourceRequest, frozen=True, kw_only=True):
    """Lists the nodes in the order in which they run, if the format can be cut into parts."""

    output: Path


class Part(SourceRequest, frozen=True, kw_only=True):
    """Writes some nodes as a model in a folder. It stays empty if nothing reads their results."""

    output: Path
    nodes: tuple[int, int]  # The first, and the one after the last.
    # The whole model's inputs are these cases of its reference, or else any that are valid.
    reference: Path | None = None
    first_case: int = 0
    inputs: Inputs = Inputs()
    workload: Workload = Inference()


class PartFiles(msgspec.Struct):
    """In a Part's folder: its model, and the framework's own values of its inputs."""

    src: Path
    data: list[Path]
    input_data: list[Path]
    inputs: list[str]  # As iree_model declares them, if any is dynamic.
    workload: Workload


PART_FILES = "part.json"
AnyRequest = Import | Reference | Dataset | ForPeer | MicroArena | Outline | Part
