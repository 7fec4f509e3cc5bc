"""Facts about ONNX's operators."""

from typing import Protocol

import onnx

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


class _Named(Protocol):
    @property
    def domain(self) -> str: ...
    @property
    def op_type(self) -> str: ...


def operator_name(node: _Named) -> str:
    return f"{node.domain}.{node.op_type}" if node.domain else node.op_type


def is_random(op_type: str) -> bool:
    return op_type.startswith(_RANDOM)


def shape_operands(schema: onnx.defs.OpSchema) -> list[int]:
    """The positions of the inputs that are a shape, an axis or a size."""
    return [
        position
        for position, formal in enumerate(schema.inputs)
        if formal.name in _SHAPE_OPERANDS or schema.name in _ONLY_SHAPE_OPERANDS
        if (schema.name, formal.name) != ("Attention", "K")  # Those are keys.
    ]
