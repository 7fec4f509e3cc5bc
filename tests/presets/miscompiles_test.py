"""Graphs that stock IREE gets wrong."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from fuzz import builds, search
from fuzz.formats import FORMATS
from fuzz.graphs import Graph, Node, Quantization, Value

ONNX, TFLITE, _ = FORMATS
SCALED = Quantization((1 / 64,))


def assert_is_right(format_, platform_name, *nodes):
    (platform,) = (each for each in builds.platforms() if each.name == platform_name)
    build, graph = builds.Build(platform), Graph(nodes, [each.output for each in nodes])
    assert search.examine(format_, graph, [build]) == ([build], [], "")


def constant(values, dtype, quantization=None):
    return Value("constant", [len(values)], dtype, np.array(values, dtype), quantization)


@pytest.mark.parametrize(("dtype", "values"), [("int8", [5, 90, -7, 33]), ("int16", [300, -9])])
def test_arm64_reads_all_of_a_tiny_constant(dtype, values):
    inputs = [constant(values, dtype, SCALED), Value("places", [8], "int32", limit=len(values))]
    output = Value("y", [8], dtype, quantization=SCALED)
    node = Node("GATHER", inputs, output, {"options": schema.GatherOptionsT()})
    assert_is_right(TFLITE, "arm64", node)


@pytest.mark.parametrize("operator", ["REDUCE_MAX", "REDUCE_MIN"])
@pytest.mark.parametrize(
    ("dtype", "quantization"),
    [
        ("int8", None),
        ("int8", Quantization((0.03,), -128)),
        ("int8", Quantization((2.5,), 9)),
        ("int16", SCALED),
        ("uint8", None),
        ("uint8", Quantization((0.03,), 77)),
    ],
)
def test_scalar_riscv_finds_a_tflite_extremum(operator, dtype, quantization):
    x = Value("x", [3, 5], dtype, quantization=quantization)
    y = Value("y", [1, 5], dtype, quantization=quantization)
    options = schema.ReducerOptionsT(keepDims=True)
    node = Node(operator, [x, constant([0], "int32")], y, {"options": options})
    assert_is_right(TFLITE, "riscv32_imc", node)


@pytest.mark.parametrize("operator", ["ReduceMax", "ReduceMin"])
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_scalar_riscv_finds_an_onnx_extremum(operator, dtype):
    inputs = [Value("x", [3, 5], dtype), constant([0], "int64")]
    assert_is_right(ONNX, "riscv32_imc", Node(operator, inputs, Value("y", [1, 5], dtype), {}))


@pytest.mark.parametrize("operator", ["AveragePool", "LpPool", "MaxPool"])
@pytest.mark.parametrize(("strides", "sizes"), [([2, 2], [4, 4]), ([1, 3], [7, 3])])
def test_a_pool_that_only_samples_leaves_its_input_whole(operator, strides, sizes):
    x, y = (Value(name, [2, 4, 7, 8], "float32") for name in "xy")
    window = {"kernel_shape": [1, 1], "strides": strides}
    pool = Node(operator, [y], Value("z", [2, 4, *sizes], "float32"), window)
    assert_is_right(ONNX, "x86_64", Node("Tanh", [x], y, {}), pool)


@pytest.mark.parametrize("copy_count", [1, 2])
@pytest.mark.parametrize("zero_point", [0, 77, 128])
def test_uint8_outputs_that_fold_into_one_keep_their_values(copy_count, zero_point):
    scaled = Quantization((0.03,), zero_point)
    x = Value("x", [3, 5], "uint8", quantization=scaled)
    names = [f"y{number}" for number in range(copy_count + 1)]
    y, *copies = (Value(name, [5, 3], "uint8", quantization=scaled) for name in names)
    transpose = Node("TRANSPOSE", [x, constant([1, 0], "int32")], y, {})
    unchanged = [y, constant([5, 3], "int32")]
    reshapes = (Node("RESHAPE", unchanged, each, {}) for each in copies)
    assert_is_right(TFLITE, "x86_64", transpose, *reshapes)
