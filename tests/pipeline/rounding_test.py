"""A quantized TFLite module equals one of the framework's implementations, bit for bit."""

import itertools

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from iree_bench.check.manifest import Reference
from iree_bench.formats.tflite import rounding
from iree_bench.formats.tflite.graph import Graph
from iree_bench.formats.tflite.model import TfliteModel
from operators.tflite_builder import Builder
from tests.support.pipeline import Pipeline

Op = schema.BuiltinOperator
SIDE, DEPTH = 9, 6
IMAGE = [1, SIDE, SIDE, DEPTH]


class Operators(Builder):
    """Adds operators with seeded scales, zero points and options."""

    def __init__(self, dtype, seed):
        super().__init__()
        self.dtype, self.rng = dtype, np.random.default_rng(seed)
        self.middle = 128 if dtype == "uint8" else 0

    def below(self, limit):
        return int(self.rng.integers(limit))

    def values(self, shape, scale=0.05):
        scale, zero = scale * self.rng.uniform(0.7, 1.4), self.middle + self.below(60) - 30
        return self.tensor(f"t{len(self.graph.tensors)}", shape, self.dtype, scale, zero)

    def like(self, x, shape):
        known = self.graph.tensors[x].quantization
        name = f"t{len(self.graph.tensors)}"
        return self.tensor(name, shape, self.dtype, known.scale, known.zeroPoint[0])

    def constant(self, data):
        return self.tensor("constant", np.shape(data), "int32", data=data)

    def weights_and_bias(self, x, shape, axis=0, per_channel=True):
        channels = shape[axis]
        count = channels if per_channel and self.dtype == "int8" else 1
        scales = self.rng.uniform(0.5, 1, count) / 50 / np.sqrt(np.prod(shape) / channels)
        data = self.rng.integers(-127, 128, shape) + self.middle
        weights = self.tensor("w", shape, self.dtype, scales, self.middle, data)
        self.graph.tensors[weights].quantization.quantizedDimension = axis
        scales = scales * self.graph.tensors[x].quantization.scale[0]
        bias = self.rng.integers(-900, 900, channels)
        return weights, self.tensor("b", [channels], "int32", scales, data=bias)

    def window(self, options, size):
        options.padding, options.fusedActivationFunction = self.below(2), self.below(4)
        options.strideW = options.strideH = stride = 1 + self.below(2)
        side = (SIDE - (size if options.padding == schema.Padding.VALID else 1)) // stride + 1
        return [1, side, side, DEPTH]

    def convolution(self, x, code):
        size, dilation = 1 + self.below(3), 1 + self.below(2)
        if code == Op.CONV_2D:
            options, given = schema.Conv2DOptionsT(), ([DEPTH, size, size, DEPTH], 0)
        else:
            options = schema.DepthwiseConv2DOptionsT(depthMultiplier=1)
            given = [1, size, size, DEPTH], 3
        options.dilationWFactor = options.dilationHFactor = dilation
        y = self.values(self.window(options, (size - 1) * dilation + 1))
        return self.operator(code, [x, *self.weights_and_bias(x, *given)], y, options)

    def pool(self, x, code):
        size = 2 + self.below(3)
        options = schema.Pool2DOptionsT(filterWidth=size, filterHeight=size)
        y = self.like(x, self.window(options, size))
        options.fusedActivationFunction = 0  # The converter drops it, and the check then fails.
        return self.operator(code, [x], y, options)

    def dense(self, x, width, activation):
        shape = self.graph.tensors[x].shape
        constants = self.weights_and_bias(x, [width, shape[-1]], per_channel=False)
        y = self.values([int(np.prod(shape[:-1])), width])
        options = schema.FullyConnectedOptionsT(activation)
        return self.operator(Op.FULLY_CONNECTED, [x, *constants], y, options)

    def each(self, x, other):
        """An output for each of EXACT_OPERATORS."""
        yield from (self.convolution(x, code) for code in (Op.CONV_2D, Op.DEPTHWISE_CONV_2D))
        yield from (self.pool(x, code) for code in (Op.AVERAGE_POOL_2D, Op.MAX_POOL_2D))
        yield self.dense(x, 7, self.below(4))
        for name in ("Add", "Sub", "Mul"):
            options = getattr(schema, f"{name}OptionsT")(self.below(4))
            y = self.values(IMAGE, 0.1)
            yield self.operator(getattr(Op, name.upper()), [x, other], y, options)
        scores = self.tensor("scores", IMAGE, self.dtype, 1 / 256, self.middle - 128)
        yield self.operator(Op.SOFTMAX, [x], scores, schema.SoftmaxOptionsT(beta=1))
        padding = self.constant([[0, 0], [1, 2], [0, 1], [0, 0]])
        yield self.operator(Op.PAD, [x, padding], self.like(x, [1, SIDE + 3, SIDE + 1, DEPTH]))
        flat = [SIDE * SIDE, DEPTH]
        yield self.operator(Op.RESHAPE, [x, self.constant(flat)], self.like(x, flat))
        yield self.operator(Op.SQUEEZE, [x], self.like(x, IMAGE[1:]), schema.SqueezeOptionsT([0]))
        order = self.constant([0, 3, 1, 2])
        yield self.operator(Op.TRANSPOSE, [x, order], self.like(x, [1, DEPTH, SIDE, SIDE]))


@pytest.mark.parametrize(("dtype", "seed"), [*itertools.product(["int8", "uint8"], range(3))])
def test_the_operators_that_are_said_to_be_exact_are(tmp_path, dtype, seed):
    b = Operators(dtype, seed)
    given = [b.values(IMAGE), b.values(IMAGE)]
    contents = b.export(given, [*b.each(*given)])
    graph = Graph(contents, None)
    assert {*map(graph.code, graph.main.operators)} == rounding.EXACT_OPERATORS
    check = Pipeline(TfliteModel, tmp_path, contents).benchmark().check
    assert (check.verdict, check.exact) == ("verified", True), check.note


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_a_product_is_exact_where_the_precision_of_its_factor_matters(tmp_path, dtype):
    # A layer of MobileBERT has these scales. Most others hide the difference.
    b = Operators(dtype, 0)
    x = b.tensor("x", [4096, 1], dtype, 0.04321129247546196, b.middle - 4)
    every_value = np.arange(-128, 128) + b.middle
    gains = b.tensor("gains", [256], dtype, 0.004206707235425711, b.middle - 128, every_value)
    scalar = b.tensor("scalar", [], dtype, 0.01, b.middle, b.middle + 90)
    y = b.tensor("y", [4096, 256], dtype, 0.04145686700940132, b.middle - 2)
    outputs = [
        b.operator(Op.MUL, [x, gains], y, schema.MulOptionsT()),
        b.operator(Op.MUL, [x, scalar], b.values([4096, 1]), schema.MulOptionsT()),
    ]
    check = Pipeline(TfliteModel, tmp_path, b.export([x], outputs)).benchmark().check
    assert (check.verdict, check.exact) == ("verified", True), check.note
    assert check.reference.endswith("products scaled in float32")


def test_rounding_as_tosa_overwrites_no_tensor_that_is_read_twice(tmp_path):
    b = Operators("int8", 0)
    shape = [64, 128]
    x, gains = b.values(shape), b.values(shape)
    y = b.dense(x, 128, schema.ActivationFunctionType.NONE)
    product = b.operator(Op.MUL, [y, gains], b.values(shape, 0.1), schema.MulOptionsT())
    total = b.operator(Op.ADD, [y, product], b.values(shape, 0.1), schema.AddOptionsT())
    model = Pipeline(TfliteModel, tmp_path, b.export([x, gains], [total])).model
    (as_tosa,) = (each for each in model.other_implementations() if "convolutions" in each.name)
    cases = [[*b.rng.integers(-128, 128, [2, *shape], np.int8)]]
    np.testing.assert_allclose(as_tosa.run(cases), model.run(cases), atol=5)


@pytest.fixture(scope="module")
def dense_layers(tmp_path_factory):
    b = Operators("int8", 0)
    x = y = b.values([16, 128])
    for _ in range(8):
        y = b.dense(y, 128, schema.ActivationFunctionType.NONE)
    return Pipeline(TfliteModel, tmp_path_factory.mktemp("dense"), b.export([x], [y])).refer()


def test_dense_layers_round_as_tflite_micro_does(dense_layers):
    check = dense_layers.benchmark().check
    assert (check.verdict, check.exact, check.max_abs_error) == ("verified", True, 0)
    assert check.reference.startswith("tflite-micro")
    # LiteRT's own outputs are others, or this would test nothing.
    assert dense_layers.judge(lambda y: y).reference.startswith("ai-edge-litert")


def test_a_users_atol_admits_reference_kernels_but_no_optimized_ones(tmp_path, dense_layers):
    def others(pipeline):
        return " ".join(each.name for each in Reference.read(pipeline.files.reference).others)

    strict = Pipeline(TfliteModel, tmp_path, dense_layers.model.source.path).refer(atol=0)
    assert strict.benchmark().check.exact
    for name in ("optimized kernels", "XNNPACK"):
        assert name in others(dense_layers)
        assert name not in others(strict)


def test_where_a_module_can_be_exact_other_kernels_excuse_no_error(dense_layers):
    def with_one_value_off(steps):
        return dense_layers.judge(lambda y: y - steps * (y == y.max()))

    assert with_one_value_off(1).exact is False
    assert with_one_value_off(2).verdict == "failed"
