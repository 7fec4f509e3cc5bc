"""Saves a network as TFLite, in float or quantized."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

from iree_bench.base.signature import Tensor
from iree_bench.check import inputs

# The seeded cases to calibrate on: one of each kind, and none that a check uses.
_CALIBRATION_CASES = range(2000, 2004)


def _converter(function: Any) -> Any:
    return tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function()])


def as_float(function: Any) -> bytes:
    return bytes(_converter(function).convert())


def as_int8(
    function: Any,
    ranges: Sequence[tuple[int | str, inputs.Range]],
    *,
    ends: str = "int8",
    per_channel: bool = True,
) -> bytes:
    """Every operator is quantized. `ends` is the type of the float inputs and of the outputs."""
    specs = function.input_signature
    tensors = [Tensor.from_numpy(spec.name, spec.shape, spec.dtype.name) for spec in specs]
    resolved, _ = inputs.resolve_ranges(tensors, ranges, {})
    examples = [inputs.seeded_case(tensors, resolved, case) for case in _CALIBRATION_CASES]
    converter = _converter(function)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: iter(examples)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_output_type = tf.as_dtype(ends)
    if specs[0].dtype.is_floating:
        converter.inference_input_type = tf.as_dtype(ends)
    converter._experimental_disable_per_channel = not per_channel
    return bytes(converter.convert())


def as_uint8(function: Any) -> bytes:
    """TFLite's older scheme, which the converter can't calibrate: int8 per tensor, plus 128."""
    model = flatbuffer_utils.read_model_from_bytearray(as_int8(function, [], per_channel=False))
    shifted = set()
    for tensor in model.subgraphs[0].tensors:
        if tensor.type == schema.TensorType.INT8:
            tensor.type = schema.TensorType.UINT8
            tensor.quantization.zeroPoint = np.add(tensor.quantization.zeroPoint, 128)
            shifted.add(tensor.buffer)
    for buffer in (model.buffers[index] for index in shifted):
        if buffer.data is not None:
            buffer.data = np.bitwise_xor(buffer.data, 0x80, dtype=np.uint8)
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))
