"""The reference directory: reference.json, and a raw file for each tensor of each case."""

import hashlib
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from iree_bench.base import files
from iree_bench.base.arrays import Array
from iree_bench.base.signature import Tensor
from iree_bench.results.checks import Tolerance

# A model that has state is checked on at least this many inferences in a row.
MIN_FRAME_COUNT = 20


class Case(msgspec.Struct):
    """One inference. Its outputs' shapes can depend on its inputs."""

    inputs: list[Tensor]
    outputs: list[Tensor]
    is_wide: bool = False  # Such cases come last.


class Implementation(msgspec.Struct):
    """Another of the framework's implementations. A module may equal it instead of the first."""

    name: str
    digests: list[list[str]]  # For each case, the digest of each output.

    @classmethod
    def of(cls, name: str, outputs: Sequence[Sequence[Array]]) -> "Implementation":
        return cls(name, [[*map(digest, case)] for case in outputs])


class Reference(msgspec.Struct):
    origin: str  # What computed the outputs.
    independent: bool  # Whether that is something other than IREE.
    cases: list[Case]
    tolerances: list[Tolerance]  # One per output.
    # For each output, whether no constant answer could pass in all the ordinary cases that were
    # computed, which may be more than `cases`. `bench ab` needs the key to stay.
    input_dependent: list[bool] = msgspec.field(name="telling")
    max_saturation: float | None = None
    others: list[Implementation] = []
    # By index, the quantization step of each output that has one and the default tolerance.
    steps: dict[int, float] = {}
    # For each output, how far the other implementations are from the first, at most.
    disagreements: list[float] = []
    sensitivities: list[float] = []  # The same for the run with perturbed inputs and weights.
    computed_count: int = 0  # How many cases `tolerances` come from.
    wide_tolerances: list[Tolerance] = []
    zero_points: dict[int, int] = {}  # By the index of a quantized output.
    tied_outputs: list[int] = []  # They hold classes, and each case has a file of their ties.
    state_outputs: list[int] = []  # If there are any, the cases are the frames of one stream.

    @property
    def answers(self) -> list[int]:
        return answers(len(self.tolerances), self.state_outputs)

    @classmethod
    def read(cls, folder: Path, input_count: int | None = None) -> "Reference":
        """Reads the manifest, and keeps at most `input_count` cases."""
        reference = files.read_json(folder / "reference.json", cls)
        reference.cases = reference.cases[:input_count]
        return reference

    def write(self, folder: Path) -> None:
        files.write_json(folder / "reference.json", self)


def answers(output_count: int, state_outputs: Collection[int]) -> list[int]:
    """The outputs that a user reads: those that aren't state or, if there are none, all."""
    return [i for i in range(output_count) if i not in state_outputs] or [*range(output_count)]


def digest(output: Array) -> str:
    return hashlib.sha256(output.tobytes()).hexdigest()


def input_file(folder: Path, case: int, index: int) -> Path:
    return folder / f"case{case}_input{index}.bin"


def output_file(folder: Path, case: int, index: int) -> Path:
    return folder / f"case{case}_output{index}.bin"


def ties_file(folder: Path, case: int, index: int) -> Path:
    return folder / f"case{case}_ties{index}.npy"
