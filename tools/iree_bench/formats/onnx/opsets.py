"""Brings an ONNX model to an opset that IREE and ONNX Runtime both take."""

from pathlib import Path

import onnx
import onnx.version_converter
import onnx_ir as ir

from iree_bench.base.errors import UserError
from iree_bench.formats.onnx import graphs, operators

OLDEST = 17  # Many operators of older ones import, and then fail to compile.
NEWEST = 28  # The newest that the pinned ONNX Runtime loads.


def of(model: ir.Model) -> int:
    return max(model.opset_imports.get(domain, 0) for domain in ("", "ai.onnx"))


def refuse_future(model: ir.Model) -> None:
    if of(model) > NEWEST:
        raise UserError(
            f"The model has opset {of(model)}, and the newest that is supported is {NEWEST}.",
            f"Export it for an opset from {OLDEST} to {NEWEST}, as with opset_version={OLDEST + 3}"
            f" in torch.onnx.export or --opset {OLDEST + 1} in tf2onnx.",
        )


def normalized(model: ir.Model) -> ir.Model:
    """A copy in which the standard domain has one name, and holds only standard operators."""
    model, version = model.clone(), of(model) or OLDEST
    model.opset_imports.pop("ai.onnx", None)
    model.opset_imports[""] = version
    for node in model.graph.all_nodes():
        # ONNX Runtime's optimizer puts its layer norms there, whatever the opset.
        if (
            not node.domain
            and "LayerNorm" in node.op_type
            and not onnx.defs.has(node.op_type, version)
        ):
            node.domain = operators.MICROSOFT
        model.opset_imports.setdefault(node.domain, 1)
    return model


def upgraded(model: ir.Model, folder: Path) -> ir.Model | None:
    """None if it is new enough, or can't be upgraded. IREE may compile it even then."""
    if of(model) >= OLDEST:
        return None
    try:
        proto = onnx.version_converter.convert_version(ir.to_proto(model), OLDEST)
    except (*operators.INFERENCE_ERRORS, onnx.version_converter.ConvertError):
        return None
    converted = graphs.from_proto(proto, folder)
    # For opset 8's Scan, the converter drops the batch from the model's own inputs.
    before, after = ([str(x.shape) for x in each.graph.inputs] for each in (model, converted))
    return graphs.with_inferred_shapes(converted, folder) if before == after else None
