"""What each source format provides."""

import abc
import dataclasses
import importlib.metadata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import ClassVar, Self

from iree_bench.base import files, signature
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError
from iree_bench.base.signature import Signature, Tensor
from iree_bench.check.dataset import Dataset
from iree_bench.check.perturbation import Perturber
from iree_bench.contracts.model import Declaration, Metadata, Scales, State
from iree_bench.contracts.parts import Node
from iree_bench.contracts.workload import Workload, at_shape
from iree_bench.importers import parameters, state
from iree_bench.sources.sniffing import decode_text
from iree_bench.sources.source import Source
from iree_bench.tables.formats import MLIR_BYTECODE

KEEP_F64 = "--iree-input-demote-f64-to-f32=false"

Cases = list[list[Array]]
# To be read once, a case at a time: taking a case starts its time limit.
Inputs = Iterable[list[Array]]


@dataclasses.dataclass(frozen=True)
class Implementation:
    """Another way in which the framework can run the model. The check can do without it."""

    name: str
    run: Callable[[Inputs], Cases]
    # Whether a correct module may be as far from the reference as this is.
    shows_noise: bool = True
    # Fast kernels take shortcuts, so equalling them doesn't override a user's atol.
    is_optimized: bool = False


@dataclasses.dataclass(frozen=True)
class Part:
    """Some of a model's nodes, as a model of the same format."""

    path: Path
    cases: Cases  # The reference's own values of its inputs.
    side_files: Sequence[Path] = ()


class Model(abc.ABC):
    """A source that has been read, checked against its declaration, cut and repaired."""

    format: ClassVar[str]
    independent: ClassVar[bool] = True  # Whether `run` is something other than IREE.
    importer: str  # Name and version.
    framework: str  # Name and version of what `run` uses.
    signature: Signature

    can_fix_inputs: ClassVar[bool] = False
    can_be_dynamic: ClassVar[bool] = False
    # Whether the framework keeps the state from case to case, and ignores that of the inputs.
    keeps_state = False
    # Whether `write_mlir` makes layers' names its locations, which a module would have to store.
    names_layers = False

    def __init__(
        self, source: Source, declaration: Declaration, scratch: Path, *, works_around: bool = True
    ) -> None:
        """`works_around` is whether to make the repairs that only a fault in IREE calls for."""
        self.source, self.declaration, self.scratch = source, declaration, scratch
        self.works_around = works_around
        self.repairs: list[str] = []  # Complete once `write_mlir` has run.
        self.source_files = [source.path]  # The source's digest covers these.
        self.archives: dict[Path, str] = {}  # The scope of each archive of parameters.
        self.state: list[State] = []
        if declaration.fixed_inputs and not self.can_fix_inputs:
            raise UserError(
                "fixed_inputs works only for TFLite and ONNX.",
                "Remove it, and export the model with those values as constants.",
            )
        self.read()
        if declaration.state and self.state:
            raise UserError(
                "The model keeps its state in variables, which are found without state.",
                "Remove state. If it has other state too, export it with one kind alone.",
            )
        if declaration.state:
            self.state = state.declared(declaration.state, self.signature, self.scales())

    @abc.abstractmethod
    def read(self) -> None:
        """Reads the source, and sets `importer`, `framework`, `signature` and any `state`."""

    @abc.abstractmethod
    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        """Writes bytecode that holds no path of this machine."""

    def write_with_parameters(
        self, path: Path, flags: Sequence[str], archive: Path, compiler: Path
    ) -> None:
        """Like `write_mlir`, with the weights in `archive`."""
        if self.archives:
            raise UserError("It names parameters already.", "Remove external_parameters.")
        (folder := self.scratch / "whole").mkdir()
        self.write_mlir(whole := folder / "model.mlirbc", flags)
        parameters.externalize(whole, self.compile_flags(), compiler, path, archive)

    def fix_inputs(self, found: Sequence[Tensor]) -> list[Tensor]:
        declared = self.declaration.inputs
        return signature.fix_inputs(found, declared, can_be_dynamic=self.can_be_dynamic)

    def take_workload(self, workload: Workload) -> None:
        """Gives `signature` the inputs of one benchmark, for its reference."""
        found = self.signature
        if workload.shape:
            self.signature = Signature(
                found.function, at_shape(found.inputs, workload.shape), found.outputs
            )
        elif not all(each.type.is_static for each in found.inputs):
            raise UserError(
                "It has dynamic inputs.", "Run it with an iree_benchmark that has a shape."
            )

    def prepare_to_run(self) -> None:  # noqa: B027
        """Does any slow work that `run` needs, before the time limit on an inference starts."""

    @abc.abstractmethod
    def run(self, cases: Inputs) -> Cases:
        """The reference's outputs for each case's inputs."""

    def in_order(self, run: Callable[[Inputs], Cases], cases: Inputs) -> Cases:
        """Calls an implementation so that each case leaves its state to the next."""
        if self.keeps_state or not self.state:
            return run(cases)
        return state.fed_back(lambda case: run([case])[0], cases, self.state)

    def given_inputs(self) -> list[Tensor]:
        """Those that aren't state."""
        kept = {each.input for each in self.state}
        return [tensor for i, tensor in enumerate(self.signature.inputs) if i not in kept]

    def run_dataset(self, cases: Inputs, dataset: Dataset, folder: Path) -> bytes:
        """The first output of each case. `folder` has the same cases, as files."""
        return b"".join(each[0].tobytes() for each in self.run(cases))

    def micro_arena_size(self) -> int | None:
        """TensorFlow Lite Micro's, if that can run the model."""
        return None

    def other_implementations(self) -> list[Implementation]:
        """Those that a module is most likely to equal come first."""
        return []

    def run_perturbed(self, cases: Inputs, perturb: Perturber) -> Cases:
        """Like `run`, with the weights perturbed if the format gives access to them."""
        return self.run(cases)

    def write_for_peer(self, folder: Path) -> None:  # noqa: B027
        """Writes the cut and repaired model as model.FORMAT, if the format has a peer."""

    def completed(self, cases: Inputs) -> Cases:
        """Adds to each case what only the framework can choose, such as generated tokens."""
        return list(cases)

    def bundled_data(self) -> tuple[list[Path], list[Path]]:
        """The files of inputs and of expected outputs that came with the model."""
        return [], []

    def read_tensor(self, path: Path) -> tuple[str, Array] | None:
        """The name and the values in a data file, if it is of the framework's own kind."""
        return None

    def write_part(self, nodes: range, cases: Cases, folder: Path) -> Part | None:
        """Writes these of `nodes()` as a model, unless nothing reads what they compute."""
        return None

    def nodes(self) -> list[Node]:
        """In the order in which they run, if the format can be cut into parts."""
        return []

    def table_sizes(self) -> dict[str, int]:
        """For each input that indexes a table, such as token ids, the table's size."""
        return {}

    def output_steps(self) -> dict[int, float]:
        """By the position of a quantized or dequantized output, the distance between its values."""
        return {}

    def scales(self) -> Scales:
        return Scales()

    def class_outputs(self) -> dict[int, int | None]:
        """By the position of an output that holds classes, the axis of the scores that it ranks.

        That is None where the scores are an input, since they then have no rounding error.
        """
        return {}

    def with_scores(self) -> Self:
        """The same model to be run, with its scores in place of each of `class_outputs`."""
        return self

    def clean_mlir(self) -> Path:
        """For a source that is MLIR: a copy that is the same however its text was saved."""
        data, copy = self.source.path.read_bytes(), self.scratch / "model.mlir"
        copy.write_bytes(data if data.startswith(MLIR_BYTECODE) else decode_text(data).encode())
        self.source_files = [copy]
        return copy

    def compile_flags(self) -> list[str]:
        """Those without which no module of this model would work."""
        tensors = [*self.signature.inputs, *self.signature.outputs]
        has_f64 = any(tensor.type.element == "f64" for tensor in tensors)
        return [KEEP_F64] if has_f64 and self.works_around else []

    def metadata(self) -> Metadata:
        digest, flags = files.sha256(*self.source_files), self.compile_flags()
        repairs = self.repairs + [f"float64: not narrowed to float32, by {flag}" for flag in flags]
        found = Metadata(self.format, self.importer, digest, self.signature, repairs, flags)
        found.scales, found.state = self.scales(), self.state
        found.parameter_scopes = {archive.name: scope for archive, scope in self.archives.items()}
        found.parameter_size = sum(archive.stat().st_size for archive in self.archives) or None
        return found


def package_version(package: str) -> str:
    return f"{package} {importlib.metadata.version(package)}"
