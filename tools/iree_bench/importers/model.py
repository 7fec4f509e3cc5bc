"""What each source format provides."""

import abc
import dataclasses
import importlib.metadata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from iree_bench.base import files
from iree_bench.base.arrays import Array
from iree_bench.base.signature import Signature
from iree_bench.check.perturbation import Perturber
from iree_bench.contracts.model import Declaration, Metadata
from iree_bench.sources.sniffing import decode_text
from iree_bench.sources.source import Source
from iree_bench.tables.formats import MLIR_BYTECODE

Cases = list[list[Array]]
# To be read once, a case at a time: taking a case starts its time limit.
Inputs = Iterable[list[Array]]


@dataclasses.dataclass(frozen=True)
class Implementation:
    """Another way in which the framework can run the model. It raises UserError if it can't."""

    name: str
    run: Callable[[Inputs], Cases]
    # Whether a correct module may be as far from the reference as this is.
    shows_noise: bool = True
    # Fast kernels take shortcuts, so equalling them doesn't override a user's atol.
    is_optimized: bool = False


class Model(abc.ABC):
    """A source that has been read, checked against its declaration, cut and repaired."""

    format: ClassVar[str]
    independent: ClassVar[bool] = True  # Whether `run` is something other than IREE.
    importer: str  # Name and version.
    framework: str  # Name and version of what `run` uses.
    signature: Signature

    def __init__(self, source: Source, declaration: Declaration, scratch: Path) -> None:
        self.source, self.declaration, self.scratch = source, declaration, scratch
        self.source_files = [source.path]  # The source's digest covers these.
        self.read()

    @abc.abstractmethod
    def read(self) -> None:
        """Reads the source, and sets `importer`, `framework` and `signature`."""

    @abc.abstractmethod
    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        """Writes bytecode that holds no path of this machine."""

    def prepare_to_run(self) -> None:  # noqa: B027
        """Does any slow work that `run` needs, before the time limit on an inference starts."""

    @abc.abstractmethod
    def run(self, cases: Inputs) -> Cases:
        """The reference's outputs for each case's inputs."""

    def other_implementations(self) -> list[Implementation]:
        """Those that a module is most likely to equal come first."""
        return []

    def run_perturbed(self, cases: Inputs, perturb: Perturber) -> Cases:
        """Like `run`, with the weights perturbed if the format gives access to them."""
        return self.run(cases)

    def write_for_peer(self, folder: Path) -> None:  # noqa: B027
        """Writes the cut and repaired model as model.FORMAT, if the format has a peer."""

    def table_sizes(self) -> dict[str, int]:
        """For each input that indexes a table, such as token ids, the table's size."""
        return {}

    def output_steps(self) -> dict[str, float]:
        """For each quantized or dequantized output, the distance between its values."""
        return {}

    def clean_mlir(self) -> Path:
        """For a source that is MLIR: a copy that is the same however its text was saved."""
        data, copy = self.source.path.read_bytes(), self.scratch / "model.mlir"
        copy.write_bytes(data if data.startswith(MLIR_BYTECODE) else decode_text(data).encode())
        self.source_files = [copy]
        return copy

    def metadata(self) -> Metadata:
        return Metadata(
            self.format, self.importer, files.sha256(*self.source_files), self.signature
        )


def package_version(package: str) -> str:
    return f"{package} {importlib.metadata.version(package)}"
