"""How a quantized TFLite model's rounding differs between LiteRT's reference kernels and TOSA."""

import copy
import math
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from iree_bench.formats.tflite.graph import Graph

_Op, _Type = schema.BuiltinOperator, schema.TensorType
_BYTES = (_Type.INT8, _Type.UINT8)
_LSTMS = (_Op.LSTM, _Op.UNIDIRECTIONAL_SEQUENCE_LSTM)
_GATE_BIASES = slice(12, 16)  # Among an LSTM's inputs.
_GATE_ERROR = 2**-8  # 16 steps of a gate, whose sigmoid is a few steps out in LiteRT.

# On 8-bit tensors, after `round_as_tosa`, the two agree bit for bit on these.
EXACT_OPERATORS = {
    _Op.ADD,
    _Op.AVERAGE_POOL_2D,
    _Op.CONV_2D,
    _Op.DEPTHWISE_CONV_2D,
    _Op.FULLY_CONNECTED,
    _Op.MAX_POOL_2D,
    _Op.MUL,
    _Op.PAD,
    _Op.RESHAPE,
    _Op.SOFTMAX,
    _Op.SQUEEZE,
    _Op.SUB,
    _Op.TRANSPOSE,
}


def _is_8_bit(graph: Graph, operator: Any) -> bool:
    ends = [*(operator.inputs or [])[:1], *(operator.outputs or [])]
    return all(graph.main.tensors[i].type in _BYTES and graph.scale(i) for i in ends)


def is_quantized(graph: Graph) -> bool:
    return any(graph.scale(i) for each in graph.main.operators for i in each.outputs or [])


def has_exact_result(graph: Graph) -> bool:
    """Whether a correct module is known to equal LiteRT's result after `round_as_tosa`."""
    return all(
        graph.code(operator) in EXACT_OPERATORS and _is_8_bit(graph, operator)
        for operator in graph.main.operators
    )


def _like(graph: Graph, index: int, shape: list[int]) -> int:
    """Adds a tensor with the type, the quantization and any values of another."""
    tensor = copy.copy(graph.main.tensors[index])
    tensor.shape, tensor.quantization = shape, copy.deepcopy(tensor.quantization)
    graph.main.tensors.append(tensor)
    return len(graph.main.tensors) - 1


def _as_convolution(graph: Graph, dense: Any) -> list[Any]:
    """A dense layer rounds once in LiteRT. A convolution rounds twice, as both do in TOSA."""
    x, weights, bias = [*dense.inputs, -1][:3]
    (y,), tensors = dense.outputs, graph.main.tensors
    width, depth = tensors[weights].shape
    rows = math.prod(tensors[x].shape) // depth
    if bias < 0:  # A convolution has to have one.
        bias = graph.add_constant(np.zeros(width, np.int32), _Type.INT32)
        scales = [graph.scale(x) * scale for scale in tensors[weights].quantization.scale]
        tensors[bias].quantization = schema.QuantizationParametersT(
            scale=scales, zeroPoint=[0] * len(scales)
        )
    image, result = _like(graph, x, [1, 1, rows, depth]), _like(graph, y, [1, 1, rows, width])
    tensors[image].buffer = 0
    options = schema.Conv2DOptionsT(strideW=1, strideH=1)
    if dense.builtinOptions:
        options.fusedActivationFunction = dense.builtinOptions.fusedActivationFunction
    filters = _like(graph, weights, [width, 1, 1, depth])
    return [
        graph.operator(_Op.RESHAPE, [x], image, schema.ReshapeOptionsT(tensors[image].shape)),
        graph.operator(_Op.CONV_2D, [image, filters, bias], result, options),
        graph.operator(_Op.RESHAPE, [result], y, schema.ReshapeOptionsT(tensors[y].shape)),
    ]


def _in_int8(graph: Graph, pool: Any) -> list[Any]:
    """TOSA has no uint8, so it rounds an average that ends in a half away from 128, not up."""
    (x,), (y,) = pool.inputs, pool.outputs
    signed = [_like(graph, index, graph.main.tensors[index].shape) for index in (x, y)]
    for tensor in (graph.main.tensors[index] for index in signed):
        tensor.type = _Type.INT8
        tensor.quantization.zeroPoint = [zero - 128 for zero in tensor.quantization.zeroPoint]
    return [
        graph.operator(_Op.QUANTIZE, [x], signed[0]),
        graph.operator(_Op.AVERAGE_POOL_2D, signed[:1], signed[1], pool.builtinOptions),
        graph.operator(_Op.QUANTIZE, signed[1:], y),
    ]


def _scaled_in_float32(graph: Graph, product: Any) -> list[Any]:
    """The converter works out a product's rescaling factor in float32, and LiteRT in float64."""
    left, right, result = (np.float32(graph.scale(i)) for i in [*product.inputs, *product.outputs])
    copies = []
    # With these scales, LiteRT's own formula gives the converter's factor.
    for x, scale in zip(product.inputs, [left * right / result, result], strict=True):
        shape = graph.main.tensors[x].shape or []
        y = _like(graph, x, shape)
        graph.main.tensors[y].buffer = 0
        graph.main.tensors[y].quantization.scale = [float(scale)]
        copies.append(graph.operator(_Op.RESHAPE, [x], y, schema.ReshapeOptionsT(shape)))
    product.inputs = [each.outputs[0] for each in copies]
    return [*copies, product]


def _gate_biases(graph: Graph) -> list[int]:
    lstms = (x for x in graph.main.operators if graph.code(x) in _LSTMS)
    return [i for each in lstms for i in each.inputs[_GATE_BIASES] if i >= 0 and graph.scale(i)]


def has_integer_lstm(graph: Graph) -> bool:
    return bool(_gate_biases(graph))


def stir_lstm_gates(graph: Graph, seed: int) -> None:
    """Moves each gate by about the error of its fixed-point activation, which a module lacks."""
    rng = np.random.default_rng(seed)
    for index in _gate_biases(graph):
        tensor, most = graph.main.tensors[index], math.ceil(_GATE_ERROR / graph.scale(index))
        moves = rng.integers(-most, most, tensor.shape, np.int32, endpoint=True)
        tensor.buffer = graph.add_buffer(graph.contents(tensor) + moves)


def round_as_tosa(graph: Graph) -> list[str]:
    """Swaps operators for equivalent ones whose kernels round as TOSA. Returns what changed."""
    operators, changes = [], {}
    for operator in graph.main.operators:
        code, is_8_bit = graph.code(operator), _is_8_bit(graph, operator)
        if code == _Op.FULLY_CONNECTED and is_8_bit and graph.is_constant(operator.inputs[1]):
            operators += _as_convolution(graph, operator)
            changes["dense layers as convolutions"] = True
        elif code == _Op.MUL and is_8_bit and graph.scale(operator.inputs[1]):
            operators += _scaled_in_float32(graph, operator)
            changes["products scaled in float32"] = True
        elif (
            code == _Op.AVERAGE_POOL_2D
            and is_8_bit
            and graph.main.tensors[operator.inputs[0]].type == _Type.UINT8
        ):
            operators += _in_int8(graph, operator)
            changes["average pooling in int8"] = True
        else:
            operators.append(operator)
    graph.main.operators = operators
    return list(changes)
