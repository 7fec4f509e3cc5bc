"""Facts about one ONNX node, or one type."""

import copy
from collections.abc import Iterator
from typing import Any

import onnx
from onnx import helper

STANDARD_DOMAINS = ("", "ai.onnx")
MICROSOFT = "com.microsoft"  # ONNX Runtime's own operators.
INFERENCE_ERRORS = (
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
    RuntimeError,
    ValueError,
)

# The inputs that are a shape, an axis or a size, by their names in ONNX's schemas.
_SHAPE_OPERANDS = frozenset(
    """K axes axis block_shape depth dft_length ends frame_length frame_step image_shape k M
    max_output_boxes_per_class num_mel_bins output_shape pads repeats roi scales shape size sizes
    split starts steps""".split()  # noqa: SIM905
)
_ONLY_SHAPE_OPERANDS = ("ConstantOfShape", "Range")
_RANDOM = ("Bernoulli", "Dropout", "Multinomial", "Random")


def operator_name(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    def decoded(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(decoded, value)]
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    return {each.name: decoded(helper.get_attribute_value(each)) for each in node.attribute}


def bodies(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    """Its branches, or its loop's body."""
    return [each.g for each in node.attribute if each.HasField("g")]


def nodes_within(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """The node, and those in its bodies."""
    yield node
    for body in bodies(node):
        for inner in body.node:
            yield from nodes_within(inner)


def reads(node: onnx.NodeProto) -> list[str]:
    """The names that it and its bodies read."""
    return [*dict.fromkeys(name for each in nodes_within(node) for name in each.input if name)]


def is_pure(node: onnx.NodeProto) -> bool:
    """Whether its outputs depend on its inputs alone."""
    return not (node.op_type.startswith(_RANDOM) or bodies(node))


def shape_operands(node: onnx.NodeProto, schema: onnx.defs.OpSchema) -> list[int]:
    """The positions of the inputs that are a shape, an axis or a size."""
    return [
        position
        for position, (name, formal) in enumerate(zip(node.input, schema.inputs, strict=False))
        if name and (formal.name in _SHAPE_OPERANDS or node.op_type in _ONLY_SHAPE_OPERANDS)
        if (node.op_type, formal.name) != ("Attention", "K")  # Those are keys.
    ]


def is_static(type_: onnx.TypeProto) -> bool:
    tensor = type_.tensor_type
    return tensor.HasField("shape") and all(each.HasField("dim_value") for each in tensor.shape.dim)


def merged(inferred: onnx.TypeProto, declared: onnx.TypeProto) -> onnx.TypeProto:
    """The first type, with whatever it leaves open taken from the second."""
    if not inferred.tensor_type.HasField("shape"):
        return declared if declared.WhichOneof("value") else inferred
    result = copy.deepcopy(inferred)
    sizes, others = result.tensor_type.shape.dim, declared.tensor_type.shape.dim
    for size, other in zip(sizes, others, strict=True) if len(sizes) == len(others) else []:
        if not size.HasField("dim_value"):
            size.CopyFrom(other)
    return result
