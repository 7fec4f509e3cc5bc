"""What only some formats' models can do. A model has an ability if it has the methods."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from iree_bench.base.arrays import Array
from iree_bench.base.signature import Tensor
from iree_bench.check.dataset import Dataset
from iree_bench.contracts.parts import Node
from iree_bench.formats.model import Cases, Inputs, Model


@dataclasses.dataclass(frozen=True)
class Part:
    """Some of a model's nodes, as a model of the same format."""

    path: Path
    cases: Cases  # The reference's own values of its inputs.
    side_files: Sequence[Path] = ()
    inputs: Sequence[Tensor] = ()  # Needed only if any may be dynamic.


@runtime_checkable
class Cuttable(Protocol):
    def nodes(self) -> list[Node]:
        """In the order in which they run."""

    def write_part(self, nodes: range, cases: Cases, folder: Path) -> Part | None:
        """Writes these of `nodes()` as a model, unless nothing reads what they compute."""


@runtime_checkable
class HasPeer(Protocol):
    def write_for_peer(self, folder: Path) -> None:
        """Writes the cut model as model.FORMAT."""


@runtime_checkable
class WritesParameters(Protocol):
    def write_with_parameters(self, path: Path, flags: Sequence[str], archive: Path) -> None:
        """Like `write_mlir`. Without this, the weights are moved to `archive` afterwards."""


@runtime_checkable
class Ranks(Protocol):
    def with_scores(self) -> Model:
        """The same model to be run, with its scores in place of each of `ends.class_outputs`."""


@runtime_checkable
class Generates(Protocol):
    def completed(self, cases: Inputs) -> Cases:
        """Adds to each case what only the framework can choose, such as generated tokens."""


@runtime_checkable
class BringsData(Protocol):
    def bundled_data(self) -> tuple[list[Path], list[Path]]:
        """The files of inputs and of expected outputs that came with the model."""

    def read_tensor(self, path: Path) -> tuple[str, Array] | None:
        """The name and the values in a data file, if it is of the framework's own kind."""


@runtime_checkable
class RunsDatasets(Protocol):
    def run_dataset(self, cases: Inputs, dataset: Dataset, folder: Path) -> bytes:
        """The first output of each case. `folder` has the same cases, as files."""


@runtime_checkable
class FitsMicro(Protocol):
    def micro_arena_size(self) -> int | None:
        """TensorFlow Lite Micro's, if that can run the model."""
