"""Writes a graph in place of the node that holds or calls it."""

import copy
from collections.abc import Sequence

import onnx
import onnx.inliner
from onnx import helper

from iree_bench.importers import onnx_nodes
from iree_bench.importers.onnx_repairs.builder import Builder, Value
from iree_bench.importers.onnx_repairs.repair import Node
from iree_bench.importers.repairing import NotRepairable

_NO_BODY = "ONNX has no function body for this form of it"


def inline(op: Builder, graph: onnx.GraphProto, arguments: Sequence[Value]) -> list[Value]:
    """Writes the graph's nodes under new names, so that it can be written many times."""
    names = {each.name: value.name for each, value in zip(graph.input, arguments, strict=True)}
    names |= {tensor.name: op.constant(tensor).name for tensor in graph.initializer}
    for node in map(copy.deepcopy, graph.node):
        names |= {name: op.fresh_name() for name in node.output if name}
        for inner in onnx_nodes.nodes_within(node):
            inner.input[:] = [names.get(name, name) for name in inner.input]
        node.output[:] = [names.get(name, name) for name in node.output]
        op.add(node)
    return [op.values[names.get(each.name, each.name)] for each in graph.output]


def _alone(node: Node) -> onnx.GraphProto:
    inputs = [helper.make_value_info(x.name, x.type) for x in dict.fromkeys(node.inputs)]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.proto.output if name]
    return helper.make_graph([node.proto], "node", inputs, outputs)


def _written(node: Node, graph: onnx.GraphProto) -> list[Value]:
    """A value for each of the node's outputs. Any value will do for one that it leaves out."""
    results = inline(node.op, graph, [*dict.fromkeys(node.inputs)])
    named = dict(zip(filter(None, node.proto.output), results, strict=True))
    return [named.get(name, results[0]) for name in node.proto.output]


def keep(node: Node) -> list[Value]:
    """Writes the node as it is."""
    return _written(node, _alone(node))


def has_body(node: Node) -> bool:
    schema = node.op.schema(node.proto.op_type, node.proto.domain)
    return bool(schema and (schema.has_function or schema.has_context_dependent_function))  # type: ignore[attr-defined]


def expand(node: Node) -> list[Value]:
    """Writes the function body by which ONNX defines the operator."""
    source = node.op.model
    model = helper.make_model(
        _alone(node), opset_imports=source.opset_import, ir_version=source.ir_version
    )
    function = node.proto.domain, node.proto.op_type
    try:
        model = onnx.inliner.inline_selected_functions(
            model, [function], inline_schema_functions=True
        )
    except onnx_nodes.INFERENCE_ERRORS as error:
        raise NotRepairable(_NO_BODY) from error
    node.require(all(each.op_type != node.proto.op_type for each in model.graph.node), _NO_BODY)
    return _written(node, model.graph)
