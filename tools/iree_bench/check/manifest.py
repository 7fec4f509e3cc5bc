"""The reference directory: reference.json, and a raw file for each tensor of each case."""

import hashlib
from pathlib import Path

import msgspec

from iree_bench.base import files
from iree_bench.base.arrays import Array
from iree_bench.base.signature import Tensor
from iree_bench.results.checks import Tolerance


class Case(msgspec.Struct):
    """One inference. Its outputs' shapes can depend on its inputs."""

    inputs: list[Tensor]
    outputs: list[Tensor]


class Implementation(msgspec.Struct):
    """Another of the framework's implementations. A module may equal it instead of the first."""

    name: str
    digests: list[list[str]]  # For each case, the digest of each output.


class Reference(msgspec.Struct):
    origin: str  # What computed the outputs.
    independent: bool  # Whether that is something other than IREE.
    cases: list[Case]
    tolerances: list[Tolerance]  # One per output.
    # For each output, whether no constant answer could pass in all the cases that were computed,
    # which may be more than `cases`. `bench ab` needs the key to stay.
    input_dependent: list[bool] = msgspec.field(name="telling")
    max_saturation: float | None = None
    others: list[Implementation] = []
    # By index, the quantization step of each output that has one and the default tolerance.
    steps: dict[int, float] = {}
    # For each output, how far the other implementations are from the first, at most.
    disagreements: list[float] = []
    sensitivities: list[float] = []  # The same for the run with perturbed inputs and weights.
    computed_count: int = 0  # How many cases the tolerances come from.

    @classmethod
    def read(cls, folder: Path, input_count: int | None = None) -> "Reference":
        """Reads the manifest, and keeps at most `input_count` cases."""
        reference = files.read_json(folder / "reference.json", cls)
        reference.cases = reference.cases[:input_count]
        return reference

    def write(self, folder: Path) -> None:
        files.write_json(folder / "reference.json", self)


def digest(output: Array) -> str:
    return hashlib.sha256(output.tobytes()).hexdigest()


def input_file(folder: Path, case: int, index: int) -> Path:
    return folder / f"case{case}_input{index}.bin"


def output_file(folder: Path, case: int, index: int) -> Path:
    return folder / f"case{case}_output{index}.bin"
