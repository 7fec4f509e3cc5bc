"""Reads and cuts an ONNX graph."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import onnx
import onnx_ir as ir

from iree_bench.base.errors import UserError, shorten
from iree_bench.base.signature import Tensor
from iree_bench.contracts.parts import Node
from iree_bench.formats import refusals
from iree_bench.formats.onnx.operators import MICROSOFT, operator_name

# IREE knows some operators of these domains, and those that it doesn't are refused later.
_KNOWN_DOMAINS = ("", "ai.onnx.ml", MICROSOFT)


def from_proto(proto: onnx.ModelProto, folder: Path) -> ir.Model:
    """`folder` holds its external weights."""
    model = ir.serde.deserialize_model(proto)
    ir.external_data.set_base_dir(model.graph, folder)
    return model


def with_inferred_shapes(model: ir.Model, folder: Path) -> ir.Model:
    try:
        inferred = onnx.shape_inference.infer_shapes(ir.to_proto(model), data_prop=True)
    except onnx.shape_inference.InferenceError as error:
        raise UserError(
            f"The model's shapes don't add up: {shorten(error)}", "Check inputs."
        ) from error
    return from_proto(inferred, folder)


def describe(value: ir.Value) -> Tensor:
    if not (isinstance(value.type, ir.TensorType) and value.dtype):
        raise UserError(
            f"{value.name} isn't known to be a tensor.",
            "Export the model with tensors as its inputs and outputs, or cut it elsewhere.",
        )
    shape = [size if isinstance(size, int) else None for size in value.shape or ()]
    return Tensor.from_numpy(str(value.name), shape, value.dtype.numpy().name)


def bodies(node: ir.Node) -> list[ir.Graph]:
    """Its branches, or its loop's body."""
    return [x.value for x in node.attributes.values() if x.type == ir.AttributeType.GRAPH]


def within(node: ir.Node) -> list[ir.Node]:
    return [node, *(inner for body in bodies(node) for inner in body.all_nodes())]


def reads(node: ir.Node) -> list[ir.Value]:
    """What it and its bodies read."""
    return [*dict.fromkeys(x for each in within(node) for x in each.inputs if x is not None)]


def needed(
    nodes: Sequence[ir.Node], outputs: Iterable[ir.Value], given: Collection[ir.Value] = ()
) -> list[ir.Node]:
    """Those that it takes to compute the outputs from what is given."""
    wanted, kept = {*outputs}, []
    for node in reversed(nodes):
        if any(each in wanted and each not in given for each in node.outputs):
            kept.append(node)
            wanted.update(reads(node))
    return kept[::-1]


def between(
    model: ir.Model,
    inputs: Sequence[ir.Value],
    outputs: Sequence[ir.Value],
    nodes: Sequence[ir.Node] | None = None,
) -> ir.Model:
    """A copy with only these nodes, or else those that are needed, and with their weights."""
    graph = model.graph
    nodes = needed([*graph], outputs, {*inputs}) if nodes is None else nodes
    used = {*outputs, *(value for node in nodes for value in reads(node))}
    weights = [each for each in graph.initializers.values() if each in used]
    view = ir.GraphView(inputs, outputs, nodes=nodes, initializers=weights, name=graph.name)
    view.opset_imports = graph.opset_imports
    return ir.Model(view.clone(), ir_version=model.ir_version)


def cut(model: ir.Model, names: Sequence[str]) -> ir.Model:
    computed = {each.name: each for node in model.graph for each in node.outputs if each.name}
    for name in names:
        if name not in computed:
            raise refusals.unknown_output(name, [*computed])
    return between(model, model.graph.inputs, [computed[name] for name in names])


def name_nodes(graph: ir.Graph) -> None:
    """A node that has no name of its own gets that of its first output."""
    taken = set()
    for index, node in enumerate(graph):
        name = node.name or next((each.name for each in node.outputs if each.name), "")
        node.name = f"{name} (node {index})" if name in taken else name
        taken.add(node.name)


def dependents(graph: ir.Graph) -> set[ir.Value]:
    """The inputs, and what is computed from their values."""
    found = {*graph.inputs}
    for node in graph:
        if node.op_type not in ("Shape", "Size") and found.intersection(reads(node)):
            found.update(node.outputs)
    return found


def node_and_feeding(graph: ir.Graph, node: ir.Node) -> tuple[Node, list[str]]:
    """A node, and the tensors at which the graph can be cut before it."""
    computed = dependents(graph) - {*graph.inputs}
    feeding = [str(each.name) for each in reads(node) if each in computed]
    return Node(str(node.name), operator_name(node)), feeding


def described(graph: ir.Graph, ends: Iterable[ir.Value]) -> list[Tensor]:
    """Its error names the node that takes or gives a type that no module can."""
    found = []
    for value in ends:
        try:
            found.append(describe(value))
        except UserError as error:
            for node in graph:
                if value.type and value in [*node.inputs, *node.outputs]:
                    raise refusals.unsupported(
                        *node_and_feeding(graph, node), error.cause
                    ) from error
            raise
    return found


def refuse_custom_operators(graph: ir.Graph) -> None:
    for node in graph:
        for inner in within(node):
            if inner.domain not in _KNOWN_DOMAINS:
                outer, feeding = node_and_feeding(graph, node)
                raise refusals.custom_operator(Node(outer.name, operator_name(inner)), feeding)
