"""A typical use of each of TFLite's builtin operators."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from conformance.tflite_operands import Constant, Input, Operation, State, Weights
from operators.tflite_builder import Builder

_Op, _Type, _Activation = schema.BuiltinOperator, schema.TensorType, schema.ActivationFunctionType

# These numbers are reserved, or stand for operators that aren't builtin.
NOT_OPERATORS = ("CUSTOM", "DELEGATE", "PLACEHOLDER_FOR_GREATER_OP_CODES")

_X, _IMAGE, _VOLUME = Input([2, 6]), Input([1, 6, 6, 4]), Input([1, 4, 4, 4, 2])
_POSITIVE, _FLAGS = Input([2, 6], (0.25, 2)), Input([2, 6], (0, 1), "bool")
_INTEGERS, _COMPLEX = (
    Input([2, 6], (0, 7), "int32"),
    Constant(np.ones((2, 6)) * (3 + 4j), "complex64"),
)
_BIAS, _SEGMENTS = Weights([4], is_bias=True), Input([4, 3])


def _options(name: str, **fields: Any) -> Any:
    return getattr(schema, f"{name}OptionsT")(**fields)


def _moves(operands: list[Any], options: Any = None, outputs: Any = (None,)) -> Operation:
    return Operation(operands, options, outputs, "same")


def _each(names: str, operation: Operation) -> dict[str, Operation]:
    return dict.fromkeys(names.split(), operation)


def _subgraphs(*codes: int, options: Any = None) -> Callable[[Builder], None]:
    """Adds a subgraph for each code, with that operator applied to its input twice over."""

    def add(builder: Builder) -> None:
        for code in codes:
            builder.add_subgraph()
            x, y = builder.tensor("x", [2, 6]), builder.tensor("y", [2, 6])
            builder.export([x], [builder.operator(code, [x, x], y, options)])

    return add


def _loop(builder: Builder) -> None:
    builder.add_subgraph()
    count, x = builder.tensor("count", [], "int32"), builder.tensor("x", [2, 6])
    limit, more = builder.tensor("limit", [], "int32", data=3), builder.tensor("more", [], "bool")
    builder.export([count, x], [builder.operator(_Op.LESS, [count, limit], more)])
    builder.add_subgraph()
    count, x = builder.tensor("count", [], "int32"), builder.tensor("x", [2, 6])
    one, after = builder.tensor("one", [], "int32", data=1), builder.tensor("after", [], "int32")
    builder.operator(_Op.ADD, [count, one], after, _options("Add"))
    builder.export([count, x], [after, builder.operator(_Op.SIN, [x], builder.tensor("y", [2, 6]))])


def _accumulator(builder: Builder) -> None:
    """Has the ADD's second operand be a variable, which keeps the sum."""

    def handle() -> int:
        options = _options("VarHandle", container="", sharedName="total")
        return builder.operator(
            _Op.VAR_HANDLE, [], builder.tensor("handle", [], "resource"), options
        )

    def effect(code: int, inputs: list[int], options: Any = None) -> None:
        builder.operator(code, inputs, -1, options)
        builder.graph.operators[-1].outputs = []

    addition = builder.graph.operators.pop()
    effect(_Op.CALL_ONCE, [], _options("CallOnce", initSubgraphIndex=1))
    total = handle()
    read = builder.operator(_Op.READ_VARIABLE, [total], builder.tensor("read", [2, 6]))
    builder.operator(_Op.ADD, [addition.inputs[0], read], addition.outputs[0], _options("Add"))
    effect(_Op.ASSIGN_VARIABLE, [total, addition.outputs[0]])
    builder.add_subgraph()
    effect(_Op.ASSIGN_VARIABLE, [handle(), builder.tensor("first", [2, 6], data=np.ones(12))])
    builder.export([], [])


def _sparse(builder: Builder) -> None:
    """Makes DENSIFY's operand sparse, and adds the model's input to its result."""
    densify, vector = builder.graph.operators[0], schema.SparseIndexVector.Int32Vector
    (x, values), (y,) = densify.inputs, densify.outputs
    rows = schema.DimensionMetadataT(schema.DimensionType.DENSE, 2)
    segments, indices = schema.Int32VectorT([0, 2, 3]), schema.Int32VectorT([1, 4, 2])
    columns = schema.DimensionMetadataT(
        schema.DimensionType.SPARSE_CSR, 0, vector, segments, vector, indices
    )
    builder.graph.tensors[values].shape = [2, 6]
    builder.graph.tensors[values].sparsity = schema.SparsityParametersT([0, 1], [], [rows, columns])
    densify.inputs, densify.outputs = [values], [builder.tensor("dense", [2, 6])]
    builder.operator(_Op.ADD, [x, *densify.outputs], y, _options("Add"))


def _as_int8(position: int) -> Callable[[Builder], None]:
    def quantize(builder: Builder) -> None:
        tensor = builder.graph.tensors[position]
        tensor.type = _Type.INT8
        tensor.quantization = schema.QuantizationParametersT(scale=[1 / 64], zeroPoint=[3])

    return quantize


def _lstm(*, sequence: bool = True) -> tuple[list[Any], list[Any], list[Any]]:
    """The input, one direction's weights with peepholes and a projection, and its state."""
    gates = [*[Weights([4, 5])] * 4, *[Weights([4, 3])] * 4, *[Weights([4])] * 3, *[_BIAS] * 4]
    weights = [*gates, Weights([3, 4]), Weights([3], is_bias=True)]
    return [Input([2, 3, 5] if sequence else [2, 5])], weights, [State([2, 3]), State([2, 4])]


def _recurrent() -> dict[str, Operation]:
    tanh = {"fusedActivationFunction": _Activation.TANH}
    (x, weights, state), (step, _, _) = _lstm(), _lstm(sequence=False)
    rnn = [Weights([4, 5]), Weights([4, 4]), _BIAS, State([2, 4])]
    both_ways = _options("BidirectionalSequenceLSTM", timeMajor=False, **tanh)
    filters = [Weights([8, 5]), Weights([8, 3]), _BIAS, State([2, 24])]
    return {
        "BIDIRECTIONAL_SEQUENCE_LSTM": Operation(
            x + weights * 2 + state * 2 + [None] * 9, both_ways, [None] * 2
        ),
        "BIDIRECTIONAL_SEQUENCE_RNN": Operation(
            x + rnn * 2 + [None] * 3, _options("BidirectionalSequenceRNN", **tanh), [None] * 2
        ),
        "LSTM": Operation(step + weights + state, _options("LSTM", cellClip=0.5, **tanh)),
        "RNN": Operation(step + rnn, _options("RNN", **tanh)),
        "SVDF": Operation(step + filters, _options("SVDF", rank=2)),
        "UNIDIRECTIONAL_SEQUENCE_LSTM": Operation(
            x + weights + state + [None] * 4, _options("UnidirectionalSequenceLSTM", **tanh)
        ),
        "UNIDIRECTIONAL_SEQUENCE_RNN": Operation(x + rnn, _options("SequenceRNN", **tanh)),
    }


def _windows() -> dict[str, Operation]:
    strides, relu = {"strideW": 2, "strideH": 2}, {"fusedActivationFunction": _Activation.RELU}
    pool = _options("Pool2D", filterWidth=3, filterHeight=2, **strides, **relu)
    volume = _options("Conv3D", strideD=1, **strides)
    return _each("AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D", _moves([_IMAGE], pool)) | {
        "CONV_2D": Operation(
            [_IMAGE, Weights([4, 3, 3, 4]), _BIAS], _options("Conv2D", **strides, **relu)
        ),
        "CONV_3D": Operation([_VOLUME, Weights([2, 2, 2, 2, 4]), _BIAS], volume),
        "CONV_3D_TRANSPOSE": Operation(
            [[1, 4, 8, 8, 4], Weights([2, 2, 2, 4, 2]), _VOLUME], volume
        ),
        "DEPTHWISE_CONV_2D": Operation(
            [_IMAGE, Weights([1, 3, 3, 4]), _BIAS],
            _options("DepthwiseConv2D", depthMultiplier=1, **strides),
        ),
        "TRANSPOSE_CONV": Operation(
            [[1, 12, 12, 4], Weights([4, 3, 3, 4]), _IMAGE, _BIAS],
            _options("TransposeConv", **strides),
        ),
        "RESIZE_BILINEAR": _moves(
            [_IMAGE, [9, 12]], _options("ResizeBilinear", halfPixelCenters=True)
        ),
        "RESIZE_NEAREST_NEIGHBOR": _moves([_IMAGE, [9, 12]], _options("ResizeNearestNeighbor")),
        "LOCAL_RESPONSE_NORMALIZATION": Operation(
            [_IMAGE], _options("LocalResponseNormalization", radius=1, bias=1, alpha=0.5, beta=0.75)
        ),
    }


def _arithmetic() -> dict[str, Operation]:
    reduction = Operation([_IMAGE, [1, 2]], _options("Reducer"))
    return {
        **_each(
            "ABS COS ELU EXP HARD_SWISH NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1", Operation([_X])
        ),
        **_each("CEIL FLOOR ROUND SIGN SIN SQUARE", Operation([_X])),
        **_each("LOG RSQRT SQRT", Operation([_POSITIVE])),
        **_each("ATAN2 SQUARED_DIFFERENCE", Operation([_X, _X])),
        **_each("FLOOR_DIV FLOOR_MOD", Operation([_X, _POSITIVE])),
        **_each("MAXIMUM MINIMUM", _moves([_X, _X])),
        **_each("EQUAL NOT_EQUAL", Operation([_INTEGERS, _INTEGERS], None, ["bool"])),
        **_each("GREATER GREATER_EQUAL LESS LESS_EQUAL", Operation([_X, _X], None, ["bool"])),
        **_each("LOGICAL_AND LOGICAL_OR", Operation([_FLAGS, _FLAGS], None, ["bool"])),
        **_each("BITWISE_XOR RIGHT_SHIFT", Operation([_INTEGERS, _INTEGERS], None, ["int32"])),
        **_each("MEAN SUM", reduction),
        **_each("REDUCE_MAX REDUCE_MIN", dataclasses.replace(reduction, output_range="same")),
        **_each("REDUCE_ALL REDUCE_ANY", Operation([_FLAGS, [0]], _options("Reducer"), ["bool"])),
        **_each("COMPLEX_ABS IMAG REAL", Operation([_COMPLEX])),
        "ADD": Operation([_X, Input([6])], _options("Add")),
        "ADD_N": Operation([_X, _X, _X]),
        "ARG_MAX": Operation([_X, 1], _options("ArgMax", outputType=_Type.INT32), ["int32"]),
        "ARG_MIN": Operation([_X, 1], _options("ArgMin", outputType=_Type.INT64), ["int64"]),
        "BATCH_MATMUL": Operation(
            [Input([2, 3, 4]), Input([2, 5, 4])], _options("BatchMatMul", adjY=True)
        ),
        "BITCAST": Operation([_INTEGERS], None, ["uint32"]),
        "BUCKETIZE": Operation(
            [Input([2, 6], dtype="float32")],
            _options("Bucketize", boundaries=[-0.5, 0, 1]),
            ["int32"],
        ),
        "CAST": Operation([Input([2, 6], (-9, 9), "float32")], None, ["int32"]),
        "CUMSUM": Operation([_X, 1], _options("Cumsum")),
        "DEQUANTIZE": Operation([Input([2, 6], (-128, 127), "int8")], finish=_as_int8(0)),
        "DIV": Operation([_X, _POSITIVE], _options("Div")),
        "FAKE_QUANT": Operation([_X], _options("FakeQuant", min=-1, max=1, numBits=8)),
        "FULLY_CONNECTED": Operation([_X, Weights([4, 6]), _BIAS], _options("FullyConnected")),
        "GELU": Operation([_X], _options("Gelu")),
        "L2_NORMALIZATION": Operation([_X], _options("L2Norm"), output_range=(-1, 1)),
        "LEAKY_RELU": Operation([_X], _options("LeakyRelu", alpha=0.2)),
        "LOGICAL_NOT": Operation([_FLAGS], None, ["bool"]),
        "LOGISTIC": Operation([_X], output_range=(0, 1)),
        "LOG_SOFTMAX": Operation([_X], output_range=(-15.999, 0.001)),
        "MUL": Operation([_X, Input([6])], _options("Mul")),
        "POW": Operation([_POSITIVE, _X]),
        "PRELU": Operation([_IMAGE, Weights([1, 1, 4])]),
        "QUANTIZE": Operation([_X], None, ["int8"], finish=_as_int8(1)),
        "REDUCE_PROD": Operation([Input([3, 3]), [1]], _options("Reducer")),
        "RFFT2D": Operation([Input([4, 8], dtype="float32"), [4, 8]], None, ["complex64"]),
        "SOFTMAX": Operation([_X], _options("Softmax", beta=0.5), output_range=(0, 1)),
        "SUB": Operation([_X, Input([6])], _options("Sub")),
        "TANH": Operation([_X], output_range=(-1, 1)),
    }


def _indexing() -> dict[str, Operation]:
    pads, ids = [[1, 0], [2, 1]], Input([3], (0, 3), "int32")
    boxes = [Input([8, 4], dtype="float32"), Input([8], (0, 1), "float32"), 3]
    thresholds = [Constant(0.5, "float32"), Constant(0.1, "float32")]
    unsorted = Operation([_SEGMENTS, Input([4], (0, 2), "int32"), 3])
    return {
        **_each("SELECT SELECT_V2", _moves([_FLAGS, _X, _X])),
        **{f"UNSORTED_SEGMENT_{kind}": unsorted for kind in ("MAX", "MIN", "PROD", "SUM")},
        "BATCH_TO_SPACE_ND": _moves([Input([4, 2, 2, 3]), [2, 2], [[0, 1], [0, 0]]]),
        "BROADCAST_ARGS": Operation([Input([2], (1, 5), "int32"), [1, 1]], None, ["int32"]),
        "BROADCAST_TO": _moves([_X, [3, 2, 6]]),
        "CONCATENATION": _moves([_X, _X], _options("Concatenation", axis=1)),
        "DEPTH_TO_SPACE": _moves([_IMAGE], _options("DepthToSpace", blockSize=2)),
        "DILATE": _moves([_X, [2, 1], Constant(0.5)]),
        "DYNAMIC_UPDATE_SLICE": _moves([_X, Input([1, 3]), Input([2], (0, 4), "int32")]),
        "EMBEDDING_LOOKUP": Operation([ids, Weights([4, 5])]),
        "EXPAND_DIMS": _moves([_X, 1]),
        "FILL": _moves([[2, 3], Input([])]),
        "GATHER": _moves([_X, ids], _options("Gather", axis=1)),
        "GATHER_ND": _moves([_SEGMENTS, Input([5, 2], (0, 2), "int32")]),
        "MATRIX_DIAG": _moves([_X]),
        "MATRIX_SET_DIAG": _moves([Input([2, 3, 4]), Input([2, 3])]),
        "MIRROR_PAD": _moves([_X, pads], _options("MirrorPad")),
        "NON_MAX_SUPPRESSION_V4": Operation(boxes + thresholds, None, ["int32"] * 2),
        "NON_MAX_SUPPRESSION_V5": Operation(
            [*boxes, *thresholds, Constant(0, "float32")], None, ["int32", "float32", "int32"]
        ),
        "ONE_HOT": Operation([ids, 4, Constant(1.5), Constant(-1.0)], _options("OneHot", axis=-1)),
        "PACK": _moves([_X, _X], _options("Pack", valuesCount=2, axis=1)),
        "PAD": _moves([_X, pads]),
        "PADV2": _moves([_X, pads, Constant(0.5)]),
        "RANGE": Operation([1, 9, 2], None, ["int32"]),
        "RANK": Operation([_X], None, ["int32"]),
        "RESHAPE": _moves([_X, [3, 4]]),
        "REVERSE_SEQUENCE": _moves(
            [_X, Input([2], (1, 6), "int32")], _options("ReverseSequence", seqDim=1)
        ),
        "REVERSE_V2": _moves([_X, [1]]),
        "SCATTER_ND": _moves([[[4], [0]], _X, [5, 6]]),
        "SEGMENT_SUM": Operation([_SEGMENTS, [0, 0, 1, 2]]),
        "SHAPE": Operation([_X], _options("Shape", outType=_Type.INT32), ["int32"]),
        "SLICE": _moves([_X, [0, 1], [2, 3]]),
        "SPACE_TO_BATCH_ND": _moves([_IMAGE, [2, 2], [[1, 1], [0, 2]]]),
        "SPACE_TO_DEPTH": _moves([_IMAGE], _options("SpaceToDepth", blockSize=2)),
        "SPARSE_TO_DENSE": _moves(
            [[1, 4, 5], [7], Input([3]), Constant(0.5)], _options("SparseToDense")
        ),
        "SPLIT": _moves([1, _X], _options("Split", numSplits=2), [None] * 2),
        "SPLIT_V": _moves([_X, [2, 4], 1], _options("SplitV", numSplits=2), [None] * 2),
        "SQUEEZE": _moves([_IMAGE], _options("Squeeze", squeezeDims=[0])),
        "STRIDED_SLICE": _moves([_X, [0, 5], [2, 0], [1, -2]], _options("StridedSlice")),
        "TILE": _moves([_X, [2, 3]]),
        "TOPK_V2": _moves([_X, 3], None, [None, "int32"]),
        "TRANSPOSE": _moves([_IMAGE, [0, 3, 1, 2]]),
        "UNIQUE": Operation([Input([8], (0, 3), "int32")], _options("Unique"), ["int32"] * 2),
        "UNPACK": _moves([_X], _options("Unpack", num=2), [None] * 2),
        "WHERE": Operation([_FLAGS], None, ["int64"]),
        "ZEROS_LIKE": _moves([_X]),
    }


def _others() -> dict[str, Operation]:
    floats, random = Input([2, 6], dtype="float32"), _options("Random", seed=1, seed2=2)
    branches = _options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
    loop = _options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    composite = schema.StableHLOCompositeOptionsT("square", 1, [0], version=1)
    binary = "ADD DIVIDE MAXIMUM MINIMUM MULTIPLY POWER REMAINDER SUBTRACT"
    bitwise = Operation([_INTEGERS, _INTEGERS], None, ["int32"])
    return {
        **_each(
            "ASSIGN_VARIABLE CALL_ONCE READ_VARIABLE VAR_HANDLE",
            Operation([floats], finish=_accumulator),
        ),
        **_each("RANDOM_STANDARD_NORMAL RANDOM_UNIFORM", Operation([[2, 6]], random)),
        **{f"STABLEHLO_{name}": Operation([floats, floats]) for name in binary.split()},
        **_each("STABLEHLO_AND STABLEHLO_OR STABLEHLO_SHIFT_LEFT", bitwise),
        "DENSIFY": Operation([floats, Weights([3])], finish=_sparse),
        "IF": Operation(
            [Input([1], (0, 1), "bool"), floats],
            branches,
            finish=_subgraphs(_Op.MAXIMUM, _Op.ATAN2),
        ),
        "MULTINOMIAL": Operation([floats, 3], random, ["int64"]),
        "STABLEHLO_COMPOSITE": Operation(
            [floats], composite, finish=_subgraphs(_Op.MUL, options=_options("Mul"))
        ),
        "WHILE": Operation([0, floats], loop, ["int32", None], finish=_loop),
    }


def operations() -> dict[str, Operation]:
    """An operator with no typical use here gets one operand and no options, so that it is tried."""
    typical = _recurrent() | _windows() | _arithmetic() | _indexing() | _others()
    names = [name for name in vars(_Op) if name.isupper() and name not in NOT_OPERATORS]
    plain = Operation([Input([2, 6], dtype="float32")])
    return {name: typical.get(name, plain) for name in sorted(names)}
