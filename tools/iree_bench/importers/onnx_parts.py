"""Cuts some nodes out of an ONNX model."""

import copy
from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx import external_data_helper, helper

from iree_bench.base.arrays import Array
from iree_bench.importers import onnx_graph, onnx_nodes

_MAX_INLINE_BYTES = 1 << 30  # A protobuf holds 2 GiB at most.


def computing(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    return [node for node in graph.node if node.op_type != "Constant"]


def extract(model: onnx.ModelProto, nodes: range) -> onnx.ModelProto:
    """Its inputs have only names. It keeps the earlier nodes that give constants and shapes."""
    every, part = computing(model.graph), copy.deepcopy(model)
    own = [name for node in every[nodes.start : nodes.stop] for name in node.output if name]
    wanted = {name for node in every[nodes.stop :] for name in onnx_nodes.reads(node)}
    wanted |= {value.name for value in model.graph.output}
    fed = onnx_graph.dependents(model.graph, through_shapes=False) - set(own)
    del part.graph.node[:], part.graph.input[:]
    part.graph.node.extend(node for node in model.graph.node if fed.isdisjoint(node.output))
    onnx_graph.cut(part.graph, [name for name in own if name in wanted])
    read = dict.fromkeys(name for node in part.graph.node for name in onnx_nodes.reads(node))
    part.graph.input.extend(onnx.ValueInfoProto(name=name) for name in read if name in fed)
    return part


def computing_inputs(model: onnx.ModelProto, part: onnx.ModelProto) -> onnx.ModelProto:
    """The model, cut where the part's inputs are computed."""
    given, earlier = {value.name for value in model.graph.input}, copy.deepcopy(model)
    onnx_graph.cut(earlier.graph, [x.name for x in part.graph.input if x.name not in given])
    return earlier


def save(part: onnx.ModelProto, inputs: Sequence[Array], weights: Path, path: Path) -> list[Path]:
    """`weights` is the folder of the whole model's. Returns the part's side files."""
    for value, array in zip(part.graph.input, inputs, strict=True):
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        value.type.CopyFrom(helper.make_tensor_type_proto(element, array.shape))
    external_data_helper.load_external_data_for_model(part, str(weights))
    is_large = sum(len(each.raw_data) for each in part.graph.initializer) > _MAX_INLINE_BYTES
    side_file = path.with_suffix(".weights")
    onnx.save(part, path, save_as_external_data=is_large, location=side_file.name)
    return [side_file] if is_large else []
