"""What iree_model tells its importer, and what the importer leaves beside its MLIR."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from iree_bench.base.errors import UserError
from iree_bench.base.signature import Signature
from iree_bench.contracts.workload import Workload

MAX_INPUT_COUNT = 1000
# In a peer's folder, it says why the model couldn't be written there.
PEER_FAILURE = "failure.txt"
HUB_PEER_SETTINGS = "model.json"

Bound = Annotated[float, msgspec.Meta(ge=0)] | None


class Declaration(msgspec.Struct, frozen=True):
    """iree_model's attributes of the same names."""

    member: str | None = None
    entry_function: str | None = None
    inputs: list[str] = []
    outputs: list[str] = []
    fixed_inputs: dict[str, Any] = {}
    weights: str = "float32"
    context_length: int | None = None
    state: dict[str, str] = {}


class HubPeerSettings(msgspec.Struct):
    """The peer of a Hugging Face model reads the source, so its folder has only this."""

    inputs: list[str]  # Their names.
    weights: str


class PeerRequest(msgspec.Struct, frozen=True):
    """Has a peer write its outputs for the reference's cases, or else take one sample."""

    model: Path  # The folder that the importer wrote.
    sources: list[Path]  # For a peer that reads the model's own files.
    reference: Path
    threads: int
    workload: Workload
    outputs: Path | None = None
    input_count: int | None = None
    warm_up: str = "0"  # In seconds.
    length: str = "1x"  # Such as 0.2s, or 10x for ten runs.


class CheckSettings(msgspec.Struct):
    """iree_model's attributes of the same names."""

    input_ranges: list[tuple[int | str, tuple[int | float, int | float]]] = []
    input_count: Annotated[int, msgspec.Meta(ge=1, le=MAX_INPUT_COUNT)] | None = None
    atol: Bound | list[Bound] = None
    rtol: Bound | list[Bound] = None
    max_saturation: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    reference_timeout: Annotated[int, msgspec.Meta(ge=1, le=10**7)] | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "CheckSettings":
        try:
            return msgspec.convert(given, cls)
        except msgspec.ValidationError as error:
            raise UserError(
                f"An attribute is wrong: {str(error).replace('$.', '')}.",
                "Write them like atol = 1e-4, input_count = 3, input_ranges = {0: (0, 255)}.",
            ) from error


class Quantization(msgspec.Struct, frozen=True):
    """An integer q stands for (q - zero_point) * scale."""

    scale: float
    zero_point: int


class Scales(msgspec.Struct):
    """Of each input and output that has one scale. They go by position, since names can repeat."""

    inputs: dict[int, Quantization] = {}
    outputs: dict[int, Quantization] = {}


class State(msgspec.Struct, frozen=True):
    """The positions of an input, and of the output that it is in the next inference."""

    input: int
    output: int
    initial: bytes  # All of its values, or the one value that fills it.


class Metadata(msgspec.Struct):
    format: str
    importer: str
    source_sha256: str  # Of the unpacked model and its side files.
    signature: Signature
    repairs: list[str] = []
    compile_flags: list[str] = []  # What the repairs need of every compile.
    scales: Scales = msgspec.field(default_factory=Scales)
    state: list[State] = []
    parameter_scopes: dict[str, str] = {}  # By the name of each archive that the module reads.
    parameter_size: int | None = None  # Of those archives together, in bytes.
    most_tokens: int | None = None  # Only a causal language model has it.

    def scoped(self, archives: Sequence[Path]) -> list[tuple[str, Path]]:
        """Those of the archives that the module reads, each after its scope."""
        scopes = self.parameter_scopes
        return [(scopes[each.name], each) for each in archives if each.name in scopes]

    def flags_with(self, given: Sequence[str]) -> list[str]:
        """A module's flags, after those of the repairs that they don't overrule."""
        names = {flag.partition("=")[0] for flag in given}
        return [*(x for x in self.compile_flags if x.partition("=")[0] not in names), *given]
