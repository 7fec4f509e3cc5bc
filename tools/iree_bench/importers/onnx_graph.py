"""Reads and edits an ONNX graph."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence

import onnx
from onnx import helper

from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError
from iree_bench.base.signature import Tensor
from iree_bench.contracts.parts import Node
from iree_bench.importers import onnx_nodes, refusals

# IREE knows some operators of these domains, and those that it doesn't are refused later.
_KNOWN_DOMAINS = (*onnx_nodes.STANDARD_DOMAINS, "ai.onnx.ml", onnx_nodes.MICROSOFT)
_KEEPS_VALUES = ("Cast", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze")


def describe(value: onnx.ValueInfoProto) -> Tensor:
    type_ = value.type.tensor_type
    if not type_.elem_type:
        raise UserError(
            f"{value.name} isn't known to be a tensor.",
            "Export the model with tensors as its inputs and outputs, or cut it elsewhere.",
        )
    shape = [
        size.dim_value if size.HasField("dim_value") and size.dim_value >= 0 else None
        for size in type_.shape.dim
    ]
    dtype = helper.tensor_dtype_to_np_dtype(type_.elem_type).name
    return Tensor.from_numpy(value.name, shape, dtype)


def refuse_other_types(graph: onnx.GraphProto, ends: Iterable[onnx.ValueInfoProto]) -> None:
    """Names the node that takes or gives a type that no module can."""
    for value in ends:
        try:
            describe(value)
        except UserError as error:
            for index, node in enumerate(graph.node):
                if value.name in [*node.input, *node.output] and value.type.WhichOneof("value"):
                    named, feeding = node_and_feeding(graph, index)
                    raise refusals.unsupported(named, feeding, error.cause) from error


def drop_weights_from_inputs(model: onnx.ModelProto) -> None:
    """Before IR version 4, every weight had to be listed as an input too."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)


def set_input_shapes(graph: onnx.GraphProto, inputs: Sequence[Tensor]) -> None:
    for value in [*graph.output, *graph.value_info]:
        for size in value.type.tensor_type.shape.dim:
            if size.dim_value < 0:  # Some exporters' way to say unknown. It would block inference.
                size.Clear()
    for value, tensor in zip(graph.input, inputs, strict=True):
        sizes = value.type.tensor_type.shape.dim
        for size, fixed in zip(sizes, tensor.type.shape, strict=True):
            if fixed is not None:
                size.dim_value = fixed
            elif size.dim_value < 0:
                size.Clear()


def fix_values(graph: onnx.GraphProto, values: Mapping[str, Array]) -> None:
    """Turns these inputs into constants."""
    graph.initializer.extend(onnx.numpy_helper.from_array(x, name) for name, x in values.items())
    for value in [each for each in graph.input if each.name in values]:
        graph.input.remove(value)


def sort_nodes(graph: onnx.GraphProto) -> None:
    """ONNX Runtime takes nodes in any order, and its tools write them so. Raises ValueError."""
    nodes = list(graph.node)
    producers = {name: i for i, node in enumerate(nodes) for name in node.output}
    given = {each.name for each in [*graph.input, *graph.initializer]}
    wanted = [*(x for node in nodes for x in node.input), *(each.name for each in graph.output)]
    if missing := set(wanted) - given - set(producers) - {""}:
        raise ValueError(f"nothing computes {min(missing)}")
    needs = {
        i: [producers[name] for name in onnx_nodes.reads(node) if name in producers]
        for i, node in enumerate(nodes)
    }
    if any(max(earlier, default=-1) >= i for i, earlier in needs.items()):
        ordered = [nodes[i] for i in graphlib.TopologicalSorter(needs).static_order()]
        del graph.node[:]
        graph.node.extend(ordered)


def needed_nodes(nodes: Sequence[onnx.NodeProto], outputs: Iterable[str]) -> list[onnx.NodeProto]:
    needed, kept = set(outputs), []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            kept.append(node)
            needed.update(onnx_nodes.reads(node))
    return kept[::-1]


def drop_unused_weights(graph: onnx.GraphProto) -> None:
    used = {name for node in graph.node for name in onnx_nodes.reads(node)}
    used |= {each.name for each in graph.output}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]


def cut(graph: onnx.GraphProto, outputs: Sequence[str]) -> None:
    """Keeps only what the named values need. They get whatever types have been inferred."""
    computed = [name for node in graph.node for name in node.output if name]
    values = {value.name: value for value in [*graph.value_info, *graph.output]}
    for name in outputs:
        if name not in computed:
            raise refusals.unknown_output(name, computed)
    nodes = needed_nodes(graph.node, outputs)
    inner = {name for node in nodes for name in node.output} - set(outputs)
    edited = onnx.GraphProto(
        name=graph.name,
        input=graph.input,
        node=nodes,
        output=[values.get(name, onnx.ValueInfoProto(name=name)) for name in outputs],
        initializer=graph.initializer,
        value_info=[value for value in graph.value_info if value.name in inner],
    )
    drop_unused_weights(edited)
    graph.CopyFrom(edited)


def name_nodes(graph: onnx.GraphProto) -> None:
    """A node that has no name of its own gets that of its first output."""
    taken: set[str] = set()
    for index, node in enumerate(graph.node):
        name = node.name or next(filter(None, node.output), "")
        node.name = f"{name} (node {index})" if name in taken else name
        taken.add(node.name)


def dependents(graph: onnx.GraphProto, *, through_shapes: bool) -> set[str]:
    """The inputs, and what is computed from them."""
    found = {value.name for value in graph.input}
    for node in graph.node:
        passes_on = through_shapes or node.op_type not in ("Shape", "Size")
        if passes_on and found.intersection(onnx_nodes.reads(node)):
            found.update(filter(None, node.output))
    return found


def node_and_feeding(graph: onnx.GraphProto, index: int) -> tuple[Node, list[str]]:
    """A node, and the tensors at which the graph can be cut before it."""
    node = graph.node[index]
    computed = dependents(graph, through_shapes=False) - {value.name for value in graph.input}
    feeding = [name for name in onnx_nodes.reads(node) if name in computed]
    return Node(node.name, onnx_nodes.operator_name(node)), feeding


def refuse_custom_operators(graph: onnx.GraphProto) -> None:
    for index, node in enumerate(graph.node):
        for inner in onnx_nodes.nodes_within(node):
            if inner.domain not in _KNOWN_DOMAINS:
                outer, feeding = node_and_feeding(graph, index)
                named = Node(outer.name, onnx_nodes.operator_name(inner))
                raise refusals.custom_operator(named, feeding)


def has_counted_ceil_pool(graph: onnx.GraphProto) -> bool:
    """Whether an average pool counts its padding, and has windows that may reach past it."""
    return any(
        {"ceil_mode", "count_include_pad"} <= {each.name for each in inner.attribute if each.i}
        for node in graph.node
        for inner in onnx_nodes.nodes_within(node)
    )


def table_sizes(graph: onnx.GraphProto) -> dict[str, int]:
    tables = {tensor.name: tensor.dims for tensor in graph.initializer}
    sizes: dict[str, int] = {}
    origins = {value.name: value.name for value in graph.input}
    for node in graph.node:
        if node.op_type in _KEEPS_VALUES and node.input[0] in origins:
            origins[node.output[0]] = origins[node.input[0]]
        elif node.op_type == "Gather" and node.input[0] in tables and node.input[1] in origins:
            axis = next((each.i for each in node.attribute if each.name == "axis"), 0)
            size, name = tables[node.input[0]][axis], origins[node.input[1]]
            sizes[name] = min(size, sizes.get(name, size))
    return sizes
