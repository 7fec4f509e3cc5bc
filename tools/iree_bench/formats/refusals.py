"""The errors that several importers give."""

import json
from collections.abc import Sequence

from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.contracts.faults import Fault, FaultError
from iree_bench.contracts.model import Declaration
from iree_bench.contracts.parts import Node
from iree_bench.sources.source import Source

IMPORT_REMEDY = "Check iree_import's flags. If an operator is at fault, cut before it with outputs."
RUN_REMEDY = "Check inputs and input_ranges, or give input_data and expected_outputs."


def damaged(source: Source, error: object) -> UserError:
    return UserError(
        f"{source.name} is truncated or damaged ({shorten(error)}).", "Download or export it again."
    )


def refuse_flags(flags: Sequence[str], format_: str) -> None:
    if flags:
        raise UserError(f"The {format_} importer takes no flags.", "Remove iree_import's flags.")


def refuse_cut(declaration: Declaration, format_: str) -> None:
    if declaration.outputs:
        raise UserError(f"{format_} can't be cut with outputs.", "Edit what the function returns.")


def cannot_run(framework: str, error: Exception) -> UserError:
    return UserError(f"{framework} can't run the model: {shorten(error)}", RUN_REMEDY)


def not_supported(cause: str, remedy: str, node: Node | None = None) -> FaultError:
    """The model is sound, but one of its operators can't be compiled or checked."""
    return FaultError(Fault(cause, remedy, node=node, is_unsupported=True))


def _cut_remedy(feeding: Sequence[str]) -> str:
    """`feeding` names the computed tensors that the node reads."""
    if not feeding:
        return "Nothing is computed before it, so export the model without that operator."
    cut = ", ".join(json.dumps(name, ensure_ascii=False) for name in dict.fromkeys(feeding))
    return f"Cut the graph before it, with outputs = [{cut}]."


def custom_operator(node: Node, feeding: Sequence[str]) -> FaultError:
    return not_supported(
        f"The model uses the custom operator {node.operator} in its node {shorten(node.name)!r},"
        " and IREE can't compile that.",
        _cut_remedy(feeding),
        node,
    )


def unsupported(
    node: Node, feeding: Sequence[str], complaint: str = "", is_crash: bool = False
) -> FaultError:
    why = complaint.rstrip(".") or "it lacks that operator, or this form of it"
    fault = " The crash is that tool's fault, and `bench diagnose` writes a reproducer of it."
    return not_supported(
        f"IREE can't compile the node {node}: {why}.{fault if is_crash else ''}",
        _cut_remedy(feeding),
        node,
    )


def unknown_output(name: str, computed: Sequence[str]) -> UserError:
    return UserError(
        f"outputs names {name!r}, which the model doesn't compute.",
        f"Its tensors, last first, are: {listing(reversed(computed))}.",
    )


def wrong_inputs(error: object) -> UserError:
    return UserError(f"The model doesn't work with these inputs: {shorten(error)}", "Fix inputs.")
