"""Cuts some nodes out of an ONNX model."""

from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir

from iree_bench.base.errors import UserError
from iree_bench.formats.abilities import Part
from iree_bench.formats.model import Cases
from iree_bench.formats.onnx import graphs, running

_MAX_INLINE_BYTES = 1 << 30  # A protobuf holds 2 GiB at most.


def computing(graph: ir.Graph) -> list[ir.Node]:
    return [node for node in graph if node.op_type != "Constant"]


def _boundary(graph: ir.Graph, nodes: range) -> tuple[list[ir.Value], list[ir.Value]]:
    """A part keeps the earlier nodes that give its constants and shapes."""
    every = computing(graph)
    own = [value for node in every[nodes.start : nodes.stop] for value in node.outputs]
    wanted = {*graph.outputs, *(x for node in every[nodes.stop :] for x in graphs.reads(node))}
    outputs, fed = [x for x in own if x in wanted], graphs.dependents(graph) - {*own}
    read = (x for node in graphs.needed([*graph], outputs, fed) for x in graphs.reads(node))
    return [each for each in dict.fromkeys(read) if each in fed], outputs


def write(model: ir.Model, weights: Path, nodes: range, cases: Cases, folder: Path) -> Part | None:
    """`weights` is the folder of the whole model's."""
    (inputs, outputs), known = _boundary(model.graph, nodes), [*model.graph.inputs]
    if not outputs:
        return None
    if computed := [each for each in inputs if each not in known]:
        made = running.run(graphs.between(model, known, computed), weights, cases)
        cases = [given + more for given, more in zip(cases, made, strict=True)]
    fed = [[case[[*known, *computed].index(each)] for each in inputs] for case in cases]
    part = graphs.between(model, inputs, outputs)
    is_dynamic = any(each.shape and each.shape.is_dynamic() for each in known)
    for value, array in zip(part.graph.inputs, fed[0], strict=True):
        if not isinstance(array, np.ndarray):
            raise UserError("The model can't be cut where it passes a sequence on.", "")
        value.type = ir.TensorType(ir.DataType.from_numpy(array.dtype))
        # A dynamic model's part stays dynamic, since that may be what IREE gets wrong.
        if not (is_dynamic and value.shape):
            value.shape = ir.Shape(array.shape)
    proto = ir.serde.serialize_model(part)
    onnx.load_external_data_for_model(proto, str(weights))
    is_large = sum(len(each.raw_data) for each in proto.graph.initializer) > _MAX_INLINE_BYTES
    path, side_file = folder / "model.onnx", folder / "model.weights"
    onnx.save(proto, path, save_as_external_data=is_large, location=side_file.name)
    return Part(path, fed, [side_file] * is_large, [*map(graphs.describe, part.graph.inputs)])
