"""Builds small models that carry state from one inference to the next."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from onnx import helper

from operators.tflite_builder import Builder
from tests.support import onnx_models
from tests.support.onnx_models import FLOAT

Op = schema.BuiltinOperator
_TANH = schema.ActivationFunctionType.TANH


def _variable(b, *tensor):
    index = b.tensor(*tensor)
    b.graph.tensors[index].isVariable = True
    return index


def sequence_lstm(dtype="float32", steps=2, width=12, gain=1, seed=0):
    """One fused operator. With a large gain, the integer kernel's gates saturate."""
    rng, b, is_integer = np.random.default_rng(seed), Builder(), dtype == "int8"

    def quantized(name, shape, scale, zero=0, type_=dtype):
        return (
            (name, shape, type_, scale, zero) if is_integer else (name, shape, "float32", None, 0)
        )

    def weights(shape, scale, most=127, type_=dtype):
        values = rng.integers(-most, most, shape)
        return b.tensor(*quantized("w", shape, scale, 0, type_), values * (is_integer or scale))

    x, scale = b.tensor(*quantized("x", [1, steps, 10], 1 / 128)), gain / 256
    fed, again = ([weights([width, size], scale) for _ in range(4)] for size in (10, width))
    biases = [weights([width], scale / 128, 9999, "int32") for _ in range(4)]
    hidden = _variable(b, *quantized("hidden", [1, width], 1 / 128, 3))
    cell = _variable(b, *quantized("cell", [1, width], 2**-11, 0, "int16"))
    y = b.tensor(*quantized("y", [1, steps, width], 1 / 128, 3))
    inputs = [x, *fed, *again, -1, -1, -1, *biases, -1, -1, hidden, cell, -1, -1, -1, -1]
    options = schema.UnidirectionalSequenceLSTMOptionsT(_TANH, cellClip=10)
    b.operator(Op.UNIDIRECTIONAL_SEQUENCE_LSTM, inputs, y, options)
    if is_integer:
        unused = [b.tensor(f"gate{number}", [0]) for number in range(4)]
        b.graph.operators[0].intermediates = [*unused, b.tensor("h", [0], dtype, 1 / 128, 3)]
    return b.export([x], [y])


def sequence_rnn():
    rng, b = np.random.default_rng(0), Builder()
    x, y = b.tensor("x", [1, 3, 10]), b.tensor("y", [1, 3, 6])
    weights = [b.tensor("w", s, data=rng.normal(size=s) / 3) for s in ([6, 10], [6, 6], [6])]
    inputs = [x, *weights, _variable(b, "hidden", [1, 6])]
    b.operator(Op.UNIDIRECTIONAL_SEQUENCE_RNN, inputs, y, schema.SequenceRNNOptionsT(False, _TANH))
    return b.export([x], [y])


def running_total(initial):
    """A resource variable, which another subgraph sets once. It returns the total before."""
    b, shape = Builder(), [1, len(initial)]

    def without_output(code, inputs, options=None):
        b.operator(code, inputs, 0, options)
        b.graph.operators[-1].outputs = []

    def handle():
        options = schema.VarHandleOptionsT("", "total")
        return b.operator(Op.VAR_HANDLE, [], b.tensor("handle", [], "resource"), options)

    x = b.tensor("x", shape)
    without_output(Op.CALL_ONCE, [], schema.CallOnceOptionsT(1))
    before = b.operator(Op.READ_VARIABLE, [variable := handle()], b.tensor("before", shape))
    after = b.operator(Op.ADD, [before, x], b.tensor("after", shape), schema.AddOptionsT())
    without_output(Op.ASSIGN_VARIABLE, [variable, after])
    b.export([x], [b.operator(Op.NEG, [before], b.tensor("y", shape))])
    b.add_subgraph()
    without_output(Op.ASSIGN_VARIABLE, [handle(), b.tensor("initial", shape, data=[initial])])
    return b.export([], [])


def onnx_cell(grows=False):
    """Its state comes first among the inputs, and last among the outputs."""
    weights = np.random.default_rng(0).normal(size=(16, 16)).astype(np.float32) / 4
    nodes = [
        helper.make_node("MatMul", ["h", "w"], ["mixed"]),
        helper.make_node("Add", ["mixed", "x"], ["sum"]),
        helper.make_node("Tanh", ["sum"], ["y"]),
        helper.make_node("Concat", ["h", "y"] if grows else ["y"], ["h_next"], axis=0),
    ]
    inputs = [("h", FLOAT, [1, 16]), ("x", FLOAT, [1, 16])]
    outputs = [("y", FLOAT, [1, 16]), ("h_next", FLOAT, ["n", 16])]
    return onnx_models.build(nodes, inputs, outputs, {"w": weights}).SerializeToString()
