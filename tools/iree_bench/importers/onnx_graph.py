"""Reads and edits an ONNX graph."""

from collections.abc import Iterator, Sequence

import onnx
from onnx import helper

from iree_bench.base.errors import UserError
from iree_bench.base.signature import Tensor
from iree_bench.importers import refusals

STANDARD_DOMAINS = ("", "ai.onnx")
# IREE knows some of ONNX Runtime's operators, and its error names those that it doesn't.
_KNOWN_DOMAINS = (*STANDARD_DOMAINS, "ai.onnx.ml", "com.microsoft")
_KEEPS_VALUES = ("Cast", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze")


def _nodes_within(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """The node, and those in its branches and loop bodies."""
    yield node
    for attribute in node.attribute:
        for graph in [attribute.g, *attribute.graphs]:
            for inner in graph.node:
                yield from _nodes_within(inner)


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
        for size, fixed in zip(sizes, tensor.type.static_shape, strict=True):
            size.dim_value = fixed


def cut(graph: onnx.GraphProto, outputs: Sequence[str]) -> None:
    """Keeps only what the named values need. Their types must have been inferred."""
    computed = [name for node in graph.node for name in node.output if name]
    values = {value.name: value for value in [*graph.value_info, *graph.output]}
    for name in outputs:
        if name not in computed:
            raise refusals.unknown_output(name, computed)
    needed, kept = set(outputs), []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            kept.append(node)
            needed.update(name for inner in _nodes_within(node) for name in inner.input if name)
    edited = onnx.GraphProto(
        name=graph.name,
        input=graph.input,
        node=kept[::-1],
        output=[values.get(name, onnx.ValueInfoProto(name=name)) for name in outputs],
        initializer=[tensor for tensor in graph.initializer if tensor.name in needed],
        value_info=[value for value in graph.value_info if value.name in needed - set(outputs)],
    )
    graph.CopyFrom(edited)


def refuse_custom_operators(graph: onnx.GraphProto) -> None:
    computed = {name for node in graph.node for name in node.output}
    for node in graph.node:
        for inner in _nodes_within(node):
            if inner.domain not in _KNOWN_DOMAINS:
                feeding = [name for name in node.input if name in computed]
                raise refusals.custom_operator(f"{inner.domain}.{inner.op_type}", feeding)


def has_counted_ceil_pool(graph: onnx.GraphProto) -> bool:
    """Whether an average pool counts its padding, and has windows that may reach past it."""
    return any(
        {"ceil_mode", "count_include_pad"} <= {each.name for each in inner.attribute if each.i}
        for node in graph.node
        for inner in _nodes_within(node)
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


def output_steps(graph: onnx.GraphProto) -> dict[str, float]:
    """The quantization step of each dequantized output that has one stored scale."""
    scales = {tensor.name: tensor for tensor in graph.initializer if list(tensor.dims) in ([], [1])}
    return {
        node.output[0]: float(onnx.numpy_helper.to_array(scales[node.input[1]]).item())
        for node in graph.node
        if node.op_type == "DequantizeLinear" and node.input[1] in scales
    }
