"""What each source format provides."""

import abc
import copy
import dataclasses
import importlib.metadata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import ClassVar, Self

from iree_bench.base import files, signature
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError
from iree_bench.base.signature import Signature, Tensor
from iree_bench.check.perturbation import Perturber
from iree_bench.contracts.model import Declaration, Metadata, Scales, State
from iree_bench.contracts.workload import AtShape, Workload, at_shape
from iree_bench.formats import state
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
class Ends:
    """What the numbers at a model's inputs and outputs stand for, as far as its format tells."""

    scales: Scales = dataclasses.field(default_factory=Scales)
    # For each input that indexes a table, such as token ids, the table's size.
    table_sizes: dict[str, int] = dataclasses.field(default_factory=dict)
    # By the position of a quantized or dequantized output, the distance between its values.
    output_steps: dict[int, float] = dataclasses.field(default_factory=dict)
    # By the position of an output that holds classes, the axis of the scores that it ranks.
    # That is None where the scores are an input, since they then have no rounding error.
    class_outputs: dict[int, int | None] = dataclasses.field(default_factory=dict)


class Model(abc.ABC):
    """A source that has been read, checked against its declaration, and cut.

    `abilities` has what only some formats can do.
    """

    importer: str  # Name and version.
    framework: str  # Name and version of what `run` uses.
    signature: Signature
    ends = Ends()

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
        if not self.signature.outputs:
            raise UserError(
                f"{self.signature.function} has no outputs, so nothing could be checked.",
                "Return what it computes.",
            )
        if declaration.state and self.state:
            raise UserError(
                "The model keeps its state in variables, which are found without state.",
                "Remove state. If it has other state too, export it with one kind alone.",
            )
        if declaration.state:
            self.state = state.declared(declaration.state, self.signature, self.ends.scales)

    @abc.abstractmethod
    def read(self) -> None:
        """Sets `importer`, `framework` and `signature`, and any `ends` and `state`."""

    @abc.abstractmethod
    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        """Writes bytecode that holds no path of this machine."""

    def fix_inputs(self, found: Sequence[Tensor]) -> list[Tensor]:
        declared = self.declaration.inputs
        return signature.fix_inputs(found, declared, can_be_dynamic=self.can_be_dynamic)

    def for_workload(self, workload: Workload) -> Self:
        """The same model to be run, whose `signature` has the inputs of one benchmark."""
        sized, found = copy.copy(self), self.signature
        if isinstance(workload, AtShape):
            inputs = at_shape(found.inputs, workload.shape)
            sized.signature = Signature(found.function, inputs, found.outputs)
        elif not all(each.type.is_static for each in found.inputs):
            raise UserError(
                "It has dynamic inputs.", "Run it with an iree_benchmark that has a shape."
            )
        return sized

    def prepare_to_run(self) -> None:  # noqa: B027
        """Does any slow work that `run` needs, before the time limit on an inference starts."""

    @abc.abstractmethod
    def run(self, cases: Inputs) -> Cases:
        """The reference's outputs for each case's inputs."""

    def given_inputs(self) -> list[Tensor]:
        """Those that aren't state."""
        kept = {each.input for each in self.state}
        return [tensor for i, tensor in enumerate(self.signature.inputs) if i not in kept]

    def other_implementations(self) -> list[Implementation]:
        """Those that a module is most likely to equal come first."""
        return []

    def run_perturbed(self, cases: Inputs, perturb: Perturber) -> Cases:
        """Like `run`, with the weights perturbed if the format gives access to them."""
        return self.run(cases)

    def compile_flags(self) -> list[str]:
        """Those without which no module of this model would work."""
        tensors = [*self.signature.inputs, *self.signature.outputs]
        has_f64 = any(tensor.type.element == "f64" for tensor in tensors)
        return [KEEP_F64] if has_f64 and self.works_around else []

    def metadata(self) -> Metadata:
        digest, flags = files.sha256(*self.source_files), self.compile_flags()
        repairs = self.repairs + [f"float64: not narrowed to float32, by {flag}" for flag in flags]
        found = Metadata(self.source.format, self.importer, digest, self.signature, repairs, flags)
        found.scales, found.state = self.ends.scales, self.state
        found.parameter_scopes = {archive.name: scope for archive, scope in self.archives.items()}
        found.parameter_size = sum(archive.stat().st_size for archive in self.archives) or None
        return found


def package_version(package: str) -> str:
    return f"{package} {importlib.metadata.version(package)}"


def clean_mlir(model: Model) -> Path:
    """For a source that is MLIR: a copy that is the same however its text was saved."""
    data, clean = model.source.path.read_bytes(), model.scratch / "model.mlir"
    clean.write_bytes(data if data.startswith(MLIR_BYTECODE) else decode_text(data).encode())
    model.source_files = [clean]
    return clean
