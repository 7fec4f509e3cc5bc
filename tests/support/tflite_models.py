"""Builds small TFLite files."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from operators.tflite_builder import Builder

Op = schema.BuiltinOperator


def classifier(dtype="float32", dynamic_batch=False, custom_tail=False, seed=0):
    """Dense, then softmax."""
    rng, b = np.random.default_rng(seed), Builder()
    quantized, zero = dtype != "float32", 128 if dtype == "uint8" else 0

    def activation(name, width, scale, zero):
        signature = [-1, width] if dynamic_batch else None
        return b.tensor(
            name, [1, width], dtype, scale if quantized else None, zero, None, signature
        )

    x = activation("x", 16, 1 / 128, zero)
    values = rng.integers(-100, 100, (8, 16))
    weights = b.tensor(
        "w", [8, 16], dtype, 1 / 64 if quantized else None, zero,
        values + zero if quantized else values / 64,
    )  # fmt: skip
    bias_type, bias_scale = ("int32", 1 / 128 / 64) if quantized else ("float32", None)
    bias = b.tensor("b", [8], bias_type, bias_scale, data=np.arange(8) % 2)
    logits = activation("logits", 8, 1 / 16, zero)
    b.operator(Op.FULLY_CONNECTED, [x, weights, bias], logits, schema.FullyConnectedOptionsT())
    scores = activation("scores", 8, 1 / 256, zero - 128)
    if custom_tail:
        b.operator(Op.CUSTOM, [logits], scores, custom="PoseDecoder")
    else:
        b.operator(Op.SOFTMAX, [logits], scores, schema.SoftmaxOptionsT(beta=1.0))
    return b.export([x], [scores])


def int8_weights_with_float_activations():
    rng, b = np.random.default_rng(0), Builder()
    x = y = b.tensor("x", [1, 64])
    for layer in range(2):
        weights = b.tensor(
            f"w{layer}", [64, 64], "int8", 1 / 512, data=rng.integers(-127, 128, (64, 64))
        )
        bias = b.tensor(f"b{layer}", [64], data=np.zeros(64))
        options = schema.FullyConnectedOptionsT(asymmetricQuantizeInputs=True)
        y = b.operator(
            Op.FULLY_CONNECTED, [y, weights, bias], b.tensor(f"y{layer}", [1, 64]), options
        )
    return b.export([x], [y])


def tiny_dense():
    """With its own data layout, IREE 3.14 gets its first operator wrong on arm64."""
    b = Builder()
    x, product = (b.tensor(name, [1, 2], "uint8", 0.5, 128) for name in ("x", "product"))
    weights = b.tensor("w", [2, 2], "uint8", 1 / 64, 50, [[20, 90], [70, 40]])
    b.operator(Op.FULLY_CONNECTED, [x, weights, -1], product, schema.FullyConnectedOptionsT())
    return b.export([x], [b.operator(Op.DEQUANTIZE, [product], b.tensor("y", [1, 2]))])


def uint8_dense(width):
    """Without their zero point, its weights need 9 bits."""
    b, values = Builder(), np.random.default_rng(0).integers(0, 256, (width, width))
    x, y = (
        b.tensor("x", [1, width], "uint8", 1 / 64, 90),
        b.tensor("y", [1, width], "uint8", 1 / 4, 120),
    )
    weights = b.tensor("w", [width, width], "uint8", 1 / 200, 115, values)
    bias = b.tensor("b", [width], "int32", 1 / 64 / 200, data=np.arange(width))
    b.operator(Op.FULLY_CONNECTED, [x, weights, bias], y, schema.FullyConnectedOptionsT())
    return b.export([x], [y])


def wide_dense():
    """Its weights take 640 KB."""
    b = Builder()
    x, y = (b.tensor(name, [1, 400]) for name in "xy")
    weights = b.tensor("w", [400, 400], data=np.random.default_rng(0).normal(size=(400, 400)))
    bias = b.tensor("b", [400], data=np.zeros(400))
    b.operator(Op.FULLY_CONNECTED, [x, weights, bias], y, schema.FullyConnectedOptionsT())
    return b.export([x], [y])


def depthwise_with_misplaced_bias_axis():
    b, scales = Builder(), np.array([0.01, 0.02, 0.03, 0.04])
    x = b.tensor("x", [1, 6, 6, 4], "int8", 0.5)
    values = np.random.default_rng(0).integers(-100, 100, (1, 3, 3, 4))
    weights = b.tensor("w", [1, 3, 3, 4], "int8", scales, data=values)
    bias = b.tensor("b", [4], "int32", scales * 0.5, data=[1, 2, 3, 4])
    for index in (weights, bias):
        b.graph.tensors[index].quantization.quantizedDimension = 3
    options = schema.DepthwiseConv2DOptionsT(strideW=1, strideH=1, depthMultiplier=1)
    y = b.tensor("y", [1, 6, 6, 4], "int8", 4.0)
    return b.export([x], [b.operator(Op.DEPTHWISE_CONV_2D, [x, weights, bias], y, options)])


def any_width():
    b = Builder()
    x, y = (b.tensor(name, [1, 1], signature=[1, -1]) for name in "xy")
    return b.export([x], [b.operator(Op.TANH, [x], y)])


def two_signatures():
    b = Builder()
    x = b.tensor("x", [4])
    b.export([x], [b.operator(Op.TANH, [x], b.tensor("y", [4]))], "encode")
    b.add_subgraph()
    x = b.tensor("x", [7])
    return b.export([x], [b.operator(Op.ABS, [x], b.tensor("y", [7]))], "decode")


def embedding():
    b = Builder()
    ids = b.tensor("ids", [1, 32], "int32")
    table = b.tensor("table", [50, 4], data=np.arange(200))
    rows = b.tensor("rows", [1, 32, 4])
    return b.export([ids], [b.operator(Op.GATHER, [table, ids], rows, schema.GatherOptionsT())])


def convolution(dtype="float32", kernel=1, stride=1):
    """float16 is for the weights alone. int8's have a scale a channel, and uint8's a zero point."""
    rng, b = np.random.default_rng(0), Builder()
    values, biases = rng.integers(-100, 100, (12, kernel, kernel, 5)), rng.integers(-900, 900, 12)
    shapes = [2, 6, 4, 5], [2, 6 // stride, 4 // stride, 12]
    if "int" in dtype:
        zero, scales = (120, 0.01) if dtype == "uint8" else (0, np.linspace(0.005, 0.01, 12))
        x = b.tensor("x", shapes[0], dtype, 0.5, zero + 3)
        weights = b.tensor("w", values.shape, dtype, scales, zero, values + zero)
        bias = b.tensor("b", [12], "int32", scales * 0.5, data=biases)
        y = b.tensor("y", shapes[1], dtype, 2.0, zero)
    else:
        x, y = b.tensor("x", shapes[0]), b.tensor("y", shapes[1])
        weights = b.tensor("w", values.shape, dtype, data=values / 64)
        if dtype == "float16":
            weights = b.operator(Op.DEQUANTIZE, [weights], b.tensor("wide", values.shape))
        bias = b.tensor("b", [12], data=biases / 512)
    options = schema.Conv2DOptionsT(strideW=stride, strideH=stride)
    return b.export([x], [b.operator(Op.CONV_2D, [x, weights, bias], y, options)])


def requantizer(name):
    """Its input and its output both have this name."""
    b = Builder()
    x, y = (b.tensor(name, [1, 4], "int8", scale) for scale in (0.5, 2.0))
    return b.export([x], [b.operator(Op.QUANTIZE, [x], y)])
