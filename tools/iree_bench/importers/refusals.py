"""The errors that several importers give."""

import re
from collections.abc import Sequence

from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.contracts.model import Declaration
from iree_bench.sources.source import Source

IMPORT_REMEDY = "Check iree_import's flags. If an operator is at fault, cut before it with outputs."

# What MLIR's parser and verifier say of operators and attributes that have since changed.
_STALENESS = re.compile(
    r"is unknown|unregistered|not found for custom op|dialect .* not (found|registered)"
    r"|(newer|older) .*version|version .* is (newer|older)|requires attribute|invalid properties"
    r"|failed to satisfy constraint|invalid kind of attribute|op expected \d+ operands",
    re.IGNORECASE,
)


def damaged(source: Source, error: object) -> UserError:
    return UserError(
        f"{source.name} is truncated or damaged ({shorten(error)}).", "Download or export it again."
    )


def unparsable(source: Source, error: object) -> UserError:
    """The error for MLIR, which may be valid and yet too old or too new."""
    if _STALENESS.search(str(error)):
        return UserError(
            f"{source.name} is stale MLIR, written for another version of a dialect, unless this is"
            f" a typing mistake: {shorten(error)}",
            "Export it again. Portable StableHLO, TFLite and ONNX stay readable by later releases.",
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


def wrong_inputs(error: object) -> UserError:
    return UserError(f"The model doesn't work with these inputs: {shorten(error)}", "Fix inputs.")
