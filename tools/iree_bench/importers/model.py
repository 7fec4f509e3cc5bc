"""What each source format provides."""

import abc
import importlib.metadata
import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import msgspec

from iree_bench import files
from iree_bench.arrays import Array
from iree_bench.errors import UserError, listing, shorten
from iree_bench.importers.metadata import Metadata
from iree_bench.signature import Signature
from iree_bench.sources.source import Source

Cases = list[list[Array]]

IMPORT_REMEDY = "Check iree_import's flags. If an operator is at fault, cut before it with outputs."

# What MLIR's parser and verifier say of operators and attributes that have since changed.
_STALENESS = re.compile(
    r"is unknown|unregistered|not found for custom op|dialect .* not (found|registered)"
    r"|(newer|older) .*version|version .* is (newer|older)|requires attribute|invalid properties"
    r"|failed to satisfy constraint|invalid kind of attribute|op expected \d+ operands",
    re.IGNORECASE,
)


class Declaration(msgspec.Struct, frozen=True):
    """iree_model's attributes of the same names."""

    member: str | None = None
    entry_function: str | None = None
    inputs: list[str] = []
    outputs: list[str] = []


class Model(abc.ABC):
    """A source that has been read, checked against its declaration, cut and repaired."""

    format: ClassVar[str]
    independent: ClassVar[bool] = True  # Whether `run` is something other than IREE.
    importer: str  # Name and version.
    framework: str  # Name and version of what `run` uses.
    signature: Signature

    def __init__(self, source: Source, declaration: Declaration, scratch: Path) -> None:
        self.source = source
        self.declaration = declaration
        self.scratch = scratch

    @abc.abstractmethod
    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        """Writes bytecode that holds no path of this machine."""

    @abc.abstractmethod
    def run(self, cases: Cases) -> Cases:
        """The reference's outputs for each case's inputs."""

    def second_opinion(self, cases: Cases) -> Cases:
        """The same from the framework's other implementation. Empty if there is none."""
        return []

    def write_for_peer(self, folder: Path) -> None:  # noqa: B027
        """Writes the model, as cut and repaired, if its format has a program in `peers`."""

    def table_sizes(self) -> dict[str, int]:
        """For each input that indexes a table, such as token ids, the table's size."""
        return {}

    def output_steps(self) -> dict[str, float]:
        """For each quantized or dequantized output, the distance between its values."""
        return {}

    def source_sha256(self) -> str:
        return files.sha256(self.source.path)

    def metadata(self) -> Metadata:
        return Metadata(self.format, self.importer, self.source_sha256(), self.signature)


def package_version(package: str) -> str:
    return f"{package} {importlib.metadata.version(package)}"


def damaged(source: Source, error: object) -> UserError:
    return UserError(
        f"{source.name} is truncated or damaged ({shorten(error)}).", "Download or export it again."
    )


def unparsable(source: Source, error: object) -> UserError:
    """For MLIR, which may be sound and yet too old or too new."""
    if _STALENESS.search(str(error)):
        return UserError(
            f"{source.name} is stale MLIR, written for another version of a dialect, unless this is"
            f" a typing mistake: {shorten(error)}",
            "Export it again, or use a format that keeps: portable StableHLO, TFLite or ONNX.",
        )
    return UserError(
        f"{source.name} can't be parsed, and may be truncated or damaged: {shorten(error)}",
        "Correct it, or download or export it again.",
    )


def refuse_flags(flags: Sequence[str], format_: str) -> None:
    if flags:
        raise UserError(f"The {format_} importer takes no flags.", "Remove iree_import's flags.")


def refuse_cut(declaration: Declaration, format_: str) -> None:
    if declaration.outputs:
        raise UserError(f"{format_} can't be cut with outputs.", "Edit what the function returns.")


def cannot_run(framework: str, error: Exception) -> UserError:
    return UserError(
        f"{framework} can't run the model: {shorten(error)}",
        "Check inputs and input_ranges, or give input_data and expected_outputs.",
    )


def custom_operator(name: str, feeding: Sequence[str]) -> UserError:
    """`feeding` names the computed tensors that the operator reads."""
    cut = ", ".join(f'"{tensor}"' for tensor in feeding)
    return UserError(
        f"The model uses the custom operator {name}, which IREE can't compile.",
        f"Cut the graph before it, with outputs = [{cut}]." if cut else "Export it without that.",
    )


def unknown_output(name: str, computed: Sequence[str]) -> UserError:
    return UserError(
        f"outputs names {name!r}, which the model doesn't compute.",
        f"Its tensors, last first, are: {listing(reversed(computed))}.",
    )
