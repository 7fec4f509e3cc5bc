"""Operators that bare IREE lacks or gets wrong are verified, or else refused by name."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from iree_bench.base.errors import UserError
from iree_bench.contracts.model import CheckSettings
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.onnx.repairs.table import REPAIRS
from iree_bench.reference import writing
from tests.support import onnx_models
from tests.support.pipeline import Pipeline


def parse(graph, opset=17):
    header = f'<ir_version: 9, opset_import: ["": {opset}, "com.microsoft": 1]>'
    return onnx.parser.parse_model(header + graph)


@pytest.fixture
def load(tmp_path):
    def pipeline(model, **kwargs):
        model = parse(model) if isinstance(model, str) else model
        return Pipeline(OnnxModel, tmp_path, model.SerializeToString(), **kwargs)

    return pipeline


SHUFFLE = """net (float[1, 18, 2, 2] x) => (float[1, 2, 6, 6] y) {
    y = DepthToSpace <blocksize = 3, mode = "CRD"> (x) }"""
RESHAPE = """net (float[2, 6] x, int64[2] shape) => (float[a, b] y) {
    z = Reshape(x, shape) y = Softmax(z) }"""
REPAIRED = {
    "ConvInteger": """net (uint8[1, 4, 9] x, uint8[6, 4, 3] w) => (int32[1, 6, 5] y)
        <uint8 zero = {120}> {
        y = ConvInteger <pads = [2, 1], strides = [2]> (x, w, zero, zero) }""",
    "QLinearConv": """net (uint8[1, 3, 4, 4] x, uint8[2, 3, 1, 1] w) => (uint8[1, 2, 4, 4] y)
        <float s = {0.1}, uint8 z = {128}, float[2] scales = {0.01, 0.02}, int32[2] b = {90, -70}> {
        y = QLinearConv(x, s, z, w, scales, z, s, z, b) }""",
    "DepthToSpace": SHUFFLE,
    "MaxPool": """net (uint8[1, 16, 16, 16] x) => (uint8[1, 16, 8, 8] y) {
        y = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x) }""",
    "com.microsoft.QLinearAdd": """net (uint8[16] a, uint8[16] b) => (float[16] y)
        <float s = {0.05}, float t = {0.1}, uint8 z = {128}> {
        sum = com.microsoft.QLinearAdd(a, s, z, b, s, z, t, z)
        y = DequantizeLinear(sum, t, z) }""",
    "com.microsoft.SkipLayerNormalization": """net (float[1, 4, 3] a, float[1, 4, 3] b)
        => (float[1, 4, 3] y) <float[3] gamma = {1, -2, 3}, float[3] beta = {0.5, 0, 1}> {
        y = com.microsoft.SkipLayerNormalization(a, b, gamma, beta) }""",
    "com.microsoft.Attention": """net (float[1, 3, 4] x, float[4, 12] w, float[12] b)
        => (float[1, 3, 4] y) { y = com.microsoft.Attention <num_heads = 2> (x, w, b) }""",
    "Loop": """net (float[4] x) => (float[4] y, float[3, 4] rows)
        <int64 three = {3}, bool yes = {1}> {
        y, rows = Loop(three, yes, x) <body = step (int64 i, bool go, float[4] sum)
            => (bool again, float[4] next, float[4] row) {
            again = Identity(go) next = Add(sum, x) row = Tanh(next) }> }""",
    "NonMaxSuppression": """net (float[1, 12, 4] boxes, float[1, 1, 12] scores) => (int64[n, 3] y)
        <int64[1] most = {4}, float[1] overlap = {0.5}, float[1] least = {0.1}> {
        y = NonMaxSuppression(boxes, scores, most, overlap, least) }""",
}


@pytest.mark.parametrize("operator", REPAIRED)
def test_a_repaired_operator_is_verified_and_listed(load, operator):
    result = load(REPAIRED[operator]).benchmark()
    assert result.check.verdict == "verified", result.reason
    assert any(each.startswith(f"{operator}: ") for each in result.repairs)


@pytest.mark.parametrize(("bits", "to"), [(8, TensorProto.UINT8), (32, TensorProto.UINT32)])
def test_a_cast_reaches_the_upper_half_of_an_unsigned_type(load, bits, to):
    model = f"""net (float[16, 64] x) => (uint{bits}[16, 64] y) <float most = {{{2.0**bits}}}> {{
        size = Abs(x) scaled = Mul(size, most) y = Cast <to = {to}> (scaled) }}"""
    # ONNX doesn't define a cast of what is out of range.
    assert load(model).refer(input_ranges=[("x", (-1, 1))]).verdict() == "verified"


@pytest.mark.parametrize("dtype", ["uint8", "uint32"])
def test_unsigned_arithmetic_isnt_signed(load, dtype):
    tensor, half = f"{dtype}[16, 64]", np.iinfo(dtype).max // 2
    model = f"""net ({tensor} x) => ({tensor} a, {tensor} b, {tensor} c, {tensor} d)
        <{dtype} seven = {{7}}, {dtype} half = {{{half}}}, {dtype} most = {{{half + 50}}}> {{
        y = Add(x, half) a = Abs(y) b = Clip(y, "", most) c = Div(y, seven) d = Mod(y, seven) }}"""
    assert load(model).verdict() == "verified"
    assert load(model, repairs=False).benchmark().status == "failed"


@pytest.mark.parametrize(
    "model",
    [
        "net (int32[64] x) => (int32[64] y) { y = Neg(x) }",
        "net (float[4, 16] x) => (float[4, 1] y) { y = ReduceLogSumExp <axes = [1]> (x) }",
        "net (int32[16, 4] x) => (int32[16, 1] y) { y = ReduceL2 <axes = [1]> (x) }",
    ],
)
def test_a_fault_that_only_wide_inputs_show_is_repaired(load, model):
    assert load(model).verdict() == "verified"
    assert load(model, repairs=False).benchmark().check.verdict == "failed"


LARGE = np.float32([-3e20, -4e4, -89, -2.5, -1, -0.01, 0, 0.3, 1, 7, 89, 5e6])
EXPONENTS = np.float32([-1, 1, 0, 4, 333, -3, 0, 2.5, -7, 5, -2, 0.5])
EXTREMES = {
    "floats": (
        """net (float[12] x, float[12] e) => (float[12] a, float[12] b, float[12] c, float[12] d)
        <float low = {-89}, float high = {89}> {
        a = Asinh(x) near = Clip(x, low, high) b = Sinh(near) c = Cosh(near) d = Pow(x, e) }""",
        [LARGE, EXPONENTS],
    ),
    "float16": (
        """net (float16[4] x) => (float16[4] a, float16[1] b, float16[4] c) {
        a = LpNormalization(x) b = ReduceL2(x) c = Acosh(x) }""",
        [np.float16([300, 2, 4000, 1000])],
    ),
    "integers": (
        "net (int64[6] x, int64[6] e) => (int64[6] a) { a = Pow(x, e) }",
        [np.int64([-3, 3, -1, 0, 5, 0]), np.int64([21, 30, -77, 64, -2, 0])],
    ),
    "unsigned": (
        """net (uint16[4] x, uint16[4] y, uint8[4] z)
        => (uint16[4] a, uint16[4] b, uint16[4] c, uint8[2] d, int64[2] at) <int64[1] k = {2}> {
        a = Abs(x) b = Div(x, y) c = Mod(x, y) d, at = TopK(z, k) }""",
        [
            np.uint16([65535, 40000, 7, 50000]),
            np.uint16([3, 39999, 60000, 1]),
            np.uint8([9, 200, 3, 130]),
        ],
    ),
}


@pytest.mark.parametrize(("model", "inputs"), EXTREMES.values(), ids=EXTREMES)
def test_every_output_is_right_on_extreme_inputs(load, model, inputs):
    (pipeline := load(model)).compile()
    (expected,) = pipeline.model.run([inputs])
    # The default atol follows the size of the outputs, and would hide the small ones.
    pipeline.refer([inputs], [expected], atol=1e-6, rtol=2e-3 if "float16" in model else None)
    assert pipeline.verdict() == "verified"


@pytest.mark.parametrize("exponent", [2, 7, 0.5])
def test_a_power_that_iree_gets_right_is_left_as_it_is(load, exponent):
    model = f"net (float[8] x) => (float[8] y) <float e = {{{exponent}}}> {{ y = Pow(x, e) }}"
    (pipeline := load(model)).imported()
    assert pipeline.model.repairs == []


def test_a_model_that_needs_no_repair_gets_none(load):
    assert load(onnx_models.dense()).compile().model.metadata().repairs == []


def test_without_repairs_the_fault_shows(load):
    result = load(SHUFFLE, repairs=False).benchmark()
    assert (result.check.verdict, result.repairs) == ("failed", [])


def test_float64_needs_no_flag(load):
    assert load("net (double[8] x) => (double[8] y) { y = Mul(x, x) }").verdict() == "verified"


def test_an_empty_constant(load):
    model = parse(
        """net (float[1, 2, 4, 4] x) => (float[1, 2, 8, 8] y) <float[4] scales = {1, 1, 2, 2}> {
        y = Resize <mode = "nearest"> (x, roi, scales) }""",
        opset=11,
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(0, "f4"), "roi"))
    assert load(model).verdict() == "verified"


def test_an_operator_that_cant_be_repaired_is_named_with_the_cut_that_avoids_it(load):
    model = parse("""net (float[8] x) => (float[n] y) {
        before = Tanh(x) [distinct] some = Unique(before) y = Abs(some) }""")
    with pytest.raises(UserError, match=r"'distinct' \(Unique\)(.|\n)*outputs = \[\"before\"\]"):
        load(model).imported()
    assert load(model, outputs=["before"]).verdict() == "verified"


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_such_operators_the_first_is_named(load, order):
    first, second = ["Bernoulli <seed = 1.0>", "com.microsoft.Inverse"][::order]
    model = f"""net (float[4, 4] x) => (float[4, 4] y) <float[4, 4] between> {{
        before = Sigmoid(x) [first] between = {first} (before) y = {second} (between) }}"""
    with pytest.raises(UserError, match="'first'"):
        load(model).imported()


def test_a_future_opset_is_refused_with_the_newest(load):
    with pytest.raises(UserError, match=r"opset 99, and the newest .* is \d+(.|\n)*opset_version"):
        load(onnx_models.dense(opset=99))


def test_a_fixed_input_is_no_input_of_the_module(load):
    model = load(RESHAPE, fixed_inputs={"shape": [3, 4]})
    assert model.types() == [["2x6xf32"], ["3x4xf32"]]
    assert model.verdict() == "verified"


@pytest.mark.parametrize(
    ("fixed", "message"),
    [
        ({"size": [3, 4]}, "'size', which is no input"),
        ({"shape": [3, 4, 1]}, "of that shape and type"),
        ({"shape": [3.5, 4]}, "of that shape and type"),
        ({"shape": ["3", "4"]}, "of that shape and type"),
    ],
)
def test_a_wrong_fixed_input_is_refused(load, fixed, message):
    with pytest.raises(UserError, match=message):
        load(RESHAPE, fixed_inputs=fixed)


def zoo_folder(folder, function):
    """As ONNX's model zoo lays a model out. The tenth set would sort before the second."""
    (folder := folder / "zoo/net").mkdir(parents=True)
    onnx.save(parse("net (float[8] x) => (float[8] y) { y = Tanh(x) }"), folder / "model.onnx")
    for number in (0, 2, 10):
        (data := folder / f"test_data_set_{number}").mkdir()
        x = np.linspace(-1, 1 + number, 8, dtype="f4")
        onnx.save_tensor(onnx.numpy_helper.from_array(x, "x"), data / "input_0.pb")
        onnx.save_tensor(onnx.numpy_helper.from_array(function(x), "y"), data / "output_0.pb")
    return folder


@pytest.mark.parametrize(("function", "verdict"), [(np.tanh, "verified"), (np.sin, "failed")])
def test_an_archive_is_checked_against_its_own_test_data(tmp_path, function, verdict):
    archive = shutil.make_archive(tmp_path / "net", "gztar", zoo_folder(tmp_path, function).parent)
    model = Pipeline(OnnxModel, tmp_path, Path(archive))
    assert model.benchmark().check.verdict == verdict
    assert model.first_input()[-1] == 1


def test_a_pb_file_is_input_data(tmp_path):
    folder = zoo_folder(tmp_path, np.tanh)
    model = Pipeline(OnnxModel, tmp_path, (folder / "model.onnx").read_bytes())
    given = folder / "test_data_set_2/input_0.pb"
    writing.write_reference(model.model, CheckSettings(), model.files.reference, input_data=[given])
    assert model.first_input()[-1] == 3
    assert model.verdict() == "verified"
    given.write_bytes(given.read_bytes()[:-5])
    with pytest.raises(UserError, match="input_0.pb"):
        writing.write_reference(model.model, CheckSettings(), tmp_path / "r", input_data=[given])


def test_a_model_that_only_extreme_inputs_move_gets_one(load):
    model = load("""net (float[1, 16, 16] x) => (float[1, 1, 1] y) <float most = {0.9}> {
        power = Mul(x, x) mean = ReduceMean(power) excess = Sub(mean, most) y = Relu(excess) }""")
    assert model.verdict() == "verified"


def test_a_repair_that_declines_is_listed_with_its_reason(load):
    result = load("net (float[5, 5] x) => (float y) { y = Det(x) }").benchmark()
    (listed,) = result.repairs
    assert listed.startswith("Det: not repaired, so IREE may compute it wrongly, because ")
    assert listed.endswith("its matrices are larger than 4x4")


def test_a_node_that_may_need_a_repair_is_listed_if_that_cant_be_told(load):
    model = """net (float[8] x, int64[1] start) => (float[n] y)
        <int64[1] end = {0}, int64[1] axis = {0}, int64[1] step = {-1}> {
        y = Slice(x, start, end, axis, step) }"""
    (pipeline := load(model)).imported()
    assert "Slice: not repaired" in pipeline.model.repairs[-1]


def test_a_refusal_says_why_the_repair_declined(load):
    model = """net (float[1, 3, 4] x, float[4, 12] w, float[12] b) => (float[1, 3, 4] y) {
        y = com.microsoft.Attention <num_heads = 2, do_rotary = 1> (x, w, b) }"""
    with pytest.raises(UserError, match="can't be repaired, as it has a rotary embedding"):
        load(model).imported()


@pytest.mark.parametrize("part", ["build", "is_needed"])
def test_a_bug_in_a_repair_ends_the_import(load, monkeypatch, part):
    broken = dataclasses.replace(REPAIRS["DepthToSpace"], **{part: lambda node: [][0]})
    monkeypatch.setitem(REPAIRS, "DepthToSpace", broken)
    with pytest.raises(UserError, match=r"\(DepthToSpace\) crashed.*IndexError.*\n.*a bug in"):
        load(SHUFFLE).imported()
