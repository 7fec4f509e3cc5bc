"""ONNX Runtime's results are right on every CPU, and its crashes are only errors."""

import os
import signal

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from iree_bench.base.errors import UserError
from iree_bench.check import manifest
from iree_bench.formats import isolation
from iree_bench.formats.onnx import exact, graphs, operators, running, sessions
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.onnx.repairs.rewriter import Rewriter
from iree_bench.formats.repairing import Driver
from tests.support import onnx_models
from tests.support.onnx_nodes import MS, Draw, Fed, model
from tests.support.pipeline import Pipeline

BYTES = np.int8, np.uint8


def run(built, inputs, folder, *, optimized=False):
    return running.run(graphs.from_proto(built, folder), folder, [inputs], optimized=optimized)[0][
        0
    ]


def products(draw, dtype):
    """Each operator that multiplies bytes, with int8 weights that use their whole range."""

    def weights(*shape):
        stored = draw.stored(np.int8, *shape)
        return draw.one(stored, stored.view(Fed))

    (a, a_scale, a_zero), out = draw.quantized(dtype, 3, 64), draw.scale_and_zero(dtype, 200)
    image, kernel = draw.integers(dtype, 1, 8, 5, 5), weights(8, 8, 3, 3)
    b, scale, zero = weights(64, 16), np.float32(0.02), np.int8(0)
    scales, no_zero = draw.one(scale, abs(draw.weights(16))), draw.maybe(zero)
    attention = [draw.integers(np.uint8, 1, 4, 16), weights(16, 48), draw.weights(48)]
    attention += [np.float32(0.02), np.float32(0.004), None, np.uint8(128), no_zero]
    depthwise = [image, a_scale, a_zero, weights(8, 1, 3, 3), scale, zero, *out]
    return [
        model("ConvInteger", [image, kernel, draw.maybe(a_zero), no_zero]),
        model("DynamicQuantizeMatMul", [draw.floats(3, 64), b, scales, no_zero], domain=MS),
        model("MatMulInteger", [a, b, draw.maybe(a_zero), no_zero]),
        model("MatMulIntegerToFloat", [a, b, a_scale, scales, a_zero, no_zero], domain=MS),
        model("QAttention", attention, domain=MS, num_heads=2),
        model("QGemm", [a, a_scale, a_zero, b, scale, zero, None, *draw.one([], out)], domain=MS),
        model("QLinearConv", [image, a_scale, a_zero, kernel, scale, zero, *out]),
        model("QLinearConv", depthwise, group=8),
        model("QLinearMatMul", [a, a_scale, a_zero, b, scale, zero, *out]),
    ]


def assert_close(actual, expected):
    assert actual.dtype == expected.dtype
    atol = {"i": expected.dtype.itemsize == 1, "u": 1, "f": 1e-4}[expected.dtype.kind]
    np.testing.assert_allclose(
        actual, expected, rtol=1e-4 * (expected.dtype.kind == "f"), atol=atol
    )


def assert_no_signed_product(folder):
    """On a CPU with VNNI the results are right anyway, so this looks at what was run."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(folder / "reference.onnx")).graph
    types = {x.name: x.type.tensor_type.elem_type for x in [*graph.input, *graph.value_info]}
    types |= {each.name: each.data_type for each in graph.initializer}
    for node in graph.node:
        if any(word in node.op_type for word in ("MatMul", "Conv", "Gemm", "Attention", "LSTM")):
            assert onnx.TensorProto.INT8 not in map(types.get, node.input), node.op_type


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", BYTES)
def test_products_of_bytes_equal_those_in_int32(tmp_path, dtype, seed):
    for built, inputs in products(Draw(seed), dtype):
        operator = operators.operator_name(built.graph.node[0])
        repaired = Rewriter(ir.from_proto(built), Driver({operator})).rewritten()
        assert not exact.is_quantized(repaired)
        in_int32 = ir.to_proto(repaired)
        for node in in_int32.graph.node:
            node.ClearField("name")
        expected = run(in_int32, inputs, tmp_path)
        for optimized in False, True:
            assert_close(run(built, inputs, tmp_path, optimized=optimized), expected)
            assert_no_signed_product(tmp_path)


def test_a_quantized_lstm_equals_one_with_unsigned_weights(tmp_path):
    draw = Draw(0)
    x, scale = draw.floats(4, 1, 32), np.float32([0.004])
    w, r = draw.stored(np.int8, 1, 32, 32), draw.stored(np.int8, 1, 8, 32)

    def outputs(dtype, offset):
        weights = [(each.astype(int) + offset).astype(dtype) for each in (w, r)]
        inputs = [x, *weights, *[None] * 5, *[scale, dtype([offset])] * 2]
        return run(*model("DynamicQuantizeLSTM", inputs, domain=MS, hidden_size=8), tmp_path)

    np.testing.assert_array_equal(outputs(np.uint8, 128), outputs(np.int8, 0))
    assert_no_signed_product(tmp_path)


@pytest.mark.parametrize("is_fed", [False, True])
@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("op_type", ["Conv", "Gemm", "MatMul"])
def test_what_the_optimizer_fuses_is_exact_too(tmp_path, op_type, dtype, is_fed):
    draw = Draw(0)
    shapes = [(1, 8, 5, 5), (8, 8, 3, 3)] if op_type == "Conv" else [(3, 64), (64, 16)]
    arrays = {"x": draw.stored(dtype, *shapes[0]), "w": draw.stored(np.int8, *shapes[1])}
    fed = {name: arrays.pop(name) for name in (["x", "w"] if is_fed else ["x"])}
    arrays |= {"fine": np.float32(0.02), "coarse": np.float32(0.5), "symmetric": np.int8(0)}
    arrays["zero"] = draw.scale_and_zero(dtype)[1]
    nodes = [
        helper.make_node("DequantizeLinear", ["x", "fine", "zero"], ["real_x"]),
        helper.make_node("DequantizeLinear", ["w", "fine", "symmetric"], ["real_w"]),
        helper.make_node(op_type, ["real_x", "real_w"], ["real_y"]),
        helper.make_node("QuantizeLinear", ["real_y", "coarse", "zero"], ["y"]),
    ]
    inputs = [(k, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for k, x in fed.items()]
    built = onnx_models.build(nodes, inputs, [("y", inputs[0][1], None)], arrays, opset=19)
    (expected,) = ReferenceEvaluator(built).run(None, fed)
    assert_close(run(built, [*fed.values()], tmp_path, optimized=True), expected)
    assert_no_signed_product(tmp_path)


def test_a_product_in_a_branch_is_exact(tmp_path):
    built = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 19]>
        net (uint8[1, 2] x, bool go) => (int32[1, 1] y) <int8[2, 1] w = {127, 127}> {
            y = If (go) <
                then_branch = a () => (int32[1, 1] p) { p = MatMulInteger(x, w) },
                else_branch = b () => (int32[1, 1] q) { q = Constant <value = int32[1, 1] {0}> () }>
        }""")
    assert run(built, [np.uint8([[255, 255]]), np.array(True)], tmp_path) == 2 * 255 * 127
    branch = ir.load(tmp_path / "reference.onnx").graph[0].attributes["then_branch"].value
    assert "w" not in [each and each.name for each in branch[-1].inputs]


def test_a_dynamically_quantized_model_has_a_tight_tolerance(tmp_path):
    weights = {"w": Draw(0).stored(np.int8, 64, 10), "step": np.float32(1 / 1024)}
    nodes = [
        helper.make_node("DynamicQuantizeLinear", ["x"], ["bytes", "scale", "zero"]),
        helper.make_node("MatMulInteger", ["bytes", "w", "zero"], ["sums"]),
        helper.make_node("Cast", ["sums"], ["floats"], to=onnx_models.FLOAT),
        helper.make_node("Mul", ["scale", "step"], ["scales"]),
        helper.make_node("Mul", ["floats", "scales"], ["y"]),
    ]
    ends = [("x", onnx_models.FLOAT, [1, 64])], [("y", onnx_models.FLOAT, [1, 10])]
    contents = onnx_models.build(nodes, *ends, weights).SerializeToString()
    pipeline = Pipeline(OnnxModel, tmp_path, contents)
    assert pipeline.verdict() == "verified"
    assert pipeline.judge(lambda y: y * 0.95).verdict == "failed"


def test_matmul_n_bits_is_computed_in_float_whatever_its_accuracy_level(tmp_path):
    draw = Draw(0)
    inputs = [draw.floats(3, 64), draw.stored(np.uint8, 16, 2, 16), draw.weights(32)]
    sizes = {"K": 64, "N": 16, "bits": 4, "block_size": 32}
    built, _ = model("MatMulNBits", inputs, domain=MS, accuracy_level=4, **sizes)
    pipeline = Pipeline(OnnxModel, tmp_path, built.SerializeToString())
    assert pipeline.verdict() == "verified"
    assert pipeline.judge(lambda y: y * 0.997).verdict == "failed"
    assert pipeline.peer("sniffing").check.verdict == "verified"


@pytest.mark.parametrize("ending", [signal.SIGABRT, signal.SIGSEGV])
def test_the_check_does_without_an_optimizer_that_crashes(tmp_path, monkeypatch, capfd, ending):
    start = sessions.start

    def crashing(path, *, optimized=True, **settings):
        if optimized:
            os.kill(os.getpid(), ending)
        return start(path, optimized=optimized, **settings)

    monkeypatch.setattr(sessions, "start", crashing)
    pipeline = Pipeline(OnnxModel, tmp_path, onnx_models.dense().SerializeToString()).refer()
    assert not manifest.Reference.read(pipeline.files.reference).others
    assert pipeline.judge(lambda y: y).verdict == "verified"
    assert not capfd.readouterr().err


def test_a_crash_names_the_framework():
    with pytest.raises(UserError, match="acme 1.0 died of SIGABRT"):
        isolation.run_isolated("acme 1.0", lambda cases: os.abort(), [])


def test_an_exception_comes_back_as_it_is():
    with pytest.raises(ZeroDivisionError):
        isolation.run_isolated("acme 1.0", lambda cases: [x / 0 for (x,) in cases], [[1]])
