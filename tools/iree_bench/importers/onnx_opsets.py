"""Brings an ONNX model to an opset that IREE and ONNX Runtime both take."""

import copy

import onnx
import onnx.version_converter
from onnx import helper

from iree_bench.base.errors import UserError
from iree_bench.importers import onnx_nodes

OLDEST = 17  # Many operators of older ones import, and then fail to compile.
NEWEST = 28  # The newest that the pinned ONNX Runtime loads.


def of(model: onnx.ModelProto) -> int:
    standard = [x.version for x in model.opset_import if x.domain in onnx_nodes.STANDARD_DOMAINS]
    return max(standard, default=0)


def refuse_future(model: onnx.ModelProto) -> None:
    if of(model) > NEWEST:
        raise UserError(
            f"The model has opset {of(model)}, and the newest that is supported is {NEWEST}.",
            f"Export it for an opset from {OLDEST} to {NEWEST}, as with opset_version={OLDEST + 3}"
            f" in torch.onnx.export or --opset {OLDEST + 1} in tf2onnx.",
        )


def normalized(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy in which the standard domain has one name, and holds only standard operators."""
    model, version = copy.deepcopy(model), of(model) or OLDEST
    versions = {x.domain: x.version for x in model.opset_import if x.domain != "ai.onnx"}
    for node in (inner for outer in model.graph.node for inner in onnx_nodes.nodes_within(outer)):
        if node.domain in onnx_nodes.STANDARD_DOMAINS:
            # ONNX Runtime's optimizer puts its layer norms there, whatever the opset.
            is_ours = "LayerNorm" in node.op_type and not onnx.defs.has(node.op_type, version)
            node.domain = onnx_nodes.MICROSOFT if is_ours else ""
        versions.setdefault(node.domain, 1)
    del model.opset_import[:]
    model.opset_import.extend(
        helper.make_opsetid(*x) for x in ({"": 0} | versions | {"": version}).items()
    )
    return model


def upgraded(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """None if it is new enough, or can't be upgraded. IREE may compile it even then."""
    if of(model) >= OLDEST:
        return None
    try:
        converted = onnx.version_converter.convert_version(model, OLDEST)
    except (*onnx_nodes.INFERENCE_ERRORS, onnx.version_converter.ConvertError):
        return None
    # For opset 8's Scan, the converter drops the batch from the model's own inputs.
    before, after = ([x.type.tensor_type.shape for x in m.graph.input] for m in (model, converted))
    return converted if before == after else None
