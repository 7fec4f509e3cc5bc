"""Each output is judged alone, as what it is, and on wide inputs too."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from onnx import TensorProto, helper

from iree_bench.check import manifest
from iree_bench.contracts.model import Quantization
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.tflite.model import TfliteModel
from operators.tflite_builder import Builder
from tests.support import onnx_models
from tests.support.onnx_models import FLOAT, INT64
from tests.support.pipeline import Pipeline

Op = schema.BuiltinOperator
ROW = [1, 64]


def node(operator, inputs, output="y", **attributes):
    return helper.make_node(operator, inputs.split(), output.split(), **attributes)


@pytest.fixture
def onnx(tmp_path):
    def make(nodes, inputs=(("x", FLOAT, ROW),), outputs=(("y", FLOAT, ROW),), **weights):
        model = onnx_models.build(nodes, inputs, outputs, weights)
        return Pipeline(OnnxModel, tmp_path, model.SerializeToString())

    return make


def unchanged(values):
    return values


def largest_wide_value(pipeline, index=0):
    folder = pipeline.files.reference
    cases = manifest.Reference.read(folder).cases
    if not cases[-1].is_wide:
        return None
    dtype = cases[-1].inputs[index].type.element.replace("f", "float").replace("i", "int")
    return np.abs(np.fromfile(manifest.input_file(folder, len(cases) - 1, index), dtype)).max()


def test_an_output_that_never_moves_is_weak_beside_one_that_does(onnx):
    nodes = [node("Tanh", "x"), node("Sub", "y two", "low"), node("Relu", "low", "quiet")]
    outputs = [("y", FLOAT, ROW), ("quiet", FLOAT, ROW)]
    check = onnx(nodes, outputs=outputs, two=np.float32(2)).refer().judge(unchanged)
    assert (check.verdict, [each.weak for each in check.outputs]) == ("weak", [False, True])
    assert "the output quiet" in check.note


def test_an_output_that_moves_only_on_wide_inputs_is_checked_there(onnx):
    quiet = onnx([node("Sub", "x two", "low"), node("Relu", "low")], two=np.float32(2)).refer()
    assert quiet.judge(unchanged).verdict == "verified"
    check = quiet.judge(np.zeros_like)
    assert check.verdict == "failed"
    assert "on input 3" in check.note
    assert "input_ranges" in check.note


def test_the_ordinary_inputs_dont_depend_on_the_wide_one(onnx):
    model = onnx([node("Relu", "x")])
    first = model.refer(input_count=1).first_input()
    assert largest_wide_value(model) is None
    np.testing.assert_array_equal(model.refer().first_input(), first)
    assert largest_wide_value(model) > 255


def test_inputs_are_as_wide_as_the_reference_stays_finite(onnx):
    assert 15 < largest_wide_value(onnx([node("Exp", "x")]).refer()) < 16
    assert largest_wide_value(onnx([node("Asin", "x")]).refer()) is None
    assert largest_wide_value(onnx([node("Relu", "x")]).refer(input_ranges=[(0, (0, 2))])) is None


@pytest.mark.parametrize(("type_", "least"), [(TensorProto.INT32, 2**25), (INT64, 2**39)])
def test_integers_are_wide_unless_they_overflow(onnx, type_, least):
    ends = [("x", type_, ROW)], [("y", type_, ROW)]
    assert largest_wide_value(onnx([node("Add", "x x")], *ends).refer()) > least
    assert largest_wide_value(onnx([node("Mul", "x x")], *ends).refer()) is None


def test_indices_and_counts_stay_small(onnx):
    inputs = [("x", FLOAT, ROW), ("indices", INT64, ROW), ("count", INT64, [])]
    nodes = [
        node("GatherElements", "x indices", "picked", axis=1),
        node("Range", "zero count one", "range"),
        node("ReduceSum", "range", "sum", keepdims=0),
        node("Cast", "sum", "offset", to=FLOAT),
        node("Add", "picked offset"),
    ]
    model = onnx(nodes, inputs, zero=np.int64(0), one=np.int64(1)).refer()
    assert [largest_wide_value(model, index) > 1 for index in range(3)] == [True, False, False]


def test_a_tolerance_that_admits_a_tenth_is_weak(onnx):
    model = onnx([node("Tanh", "x")])
    assert model.refer(atol=0.01).judge(lambda y: y + 1e-6).verdict == "verified"
    check = model.refer(atol=0.2).judge(lambda y: y + 1e-6)
    assert (check.verdict, check.outputs[0].input_dependent) == ("weak", True)
    assert "a tenth too large or too small" in check.note


def test_atol_is_advised_only_where_a_small_change_would_pass(onnx):
    model = onnx([node("Tanh", "x")]).refer()
    error = 2 * model.judge(unchanged).outputs[0].tolerance.atol
    is_usual = lambda y: np.abs(y).max() < 0.8  # noqa: E731
    note = model.judge(lambda y: y + error * is_usual(y)).note
    advised = float(note.partition("set atol = ")[2].split()[0])
    assert model.refer(atol=advised).judge(lambda y: y + error).verdict == "verified"
    for wrong in (np.nan, 5e5, 0.1):
        check = model.refer().judge(lambda y, wrong=wrong: y + wrong * is_usual(y))
        assert check.verdict == "failed"
        assert "set atol" not in check.note


def class_map(onnx, scores):
    nodes = [*scores, node("ArgMax", "scores", "best", axis=1, keepdims=0)]
    nodes.append(node("Cast", "best", to=TensorProto.UINT8))
    return onnx(nodes, [("x", FLOAT, [1, 12, 16, 16])], [("y", TensorProto.UINT8, [1, 16, 16])])


@pytest.mark.parametrize("is_given", [False, True])
def test_one_wrong_class_fails(onnx, is_given):
    model = class_map(onnx, [node("Neg", "x", "scores")])
    x = np.random.default_rng(0).normal(size=(1, 12, 16, 16))
    model.refer(*([[[x]], [[x.argmin(axis=1)]]] if is_given else []))
    assert model.judge(unchanged).verdict == "verified"
    check = model.judge(lambda y: y + (np.arange(y.size) == 7).reshape(y.shape))
    assert check.verdict == "failed"
    assert "set atol" not in check.note


def test_a_class_may_be_any_whose_score_ties(onnx):
    model = class_map(onnx, [node("Identity", "x", "scores")])
    x = np.ones((1, 12, 16, 16))
    x[:, 3], x[:, 5], x[:, 6] = 2, 2 - 1e-6, 1.9
    model.refer([[x]])
    verdicts = [model.judge(lambda y, to=to: y * 0 + to).verdict for to in (3, 5, 6, 200)]
    assert verdicts == ["verified", "verified", "failed", "failed"]


def test_the_top_classes_may_swap_where_they_tie(onnx):
    nodes = [node("Identity", "x", "scores"), node("TopK", "scores k", "values y")]
    model = onnx(nodes, [("x", FLOAT, [1, 5])], [("y", INT64, [1, 3])], k=np.int64([3]))
    model.refer([[np.array([[0, 3, 1, 3 - 1e-6, 2]])]])
    assert model.judge(lambda y: y[:, [1, 0, 2]]).verdict == "verified"
    assert model.judge(lambda y: y[:, [0, 2, 1]]).verdict == "failed"


def test_classes_after_a_quantized_resize_verify(tmp_path):
    """LiteRT and IREE round the resize differently, which changes the classes that nearly tie."""
    b = Builder()
    x, scores = (b.tensor(f"s{n}", [1, n, n, 21], "int8", 0.1) for n in (7, 64))
    size = b.tensor("size", [2], "int32", data=[64, 64])
    b.operator(Op.RESIZE_BILINEAR, [x, size], scores, schema.ResizeBilinearOptionsT(True))
    axis, y = b.tensor("axis", [], "int32", data=3), b.tensor("y", [1, 64, 64], "int32")
    b.operator(Op.ARG_MAX, [scores, axis], y, schema.ArgMaxOptionsT(schema.TensorType.INT32))
    model = Pipeline(TfliteModel, tmp_path, b.export([x], [y]))
    check = model.benchmark(deadline=0).check
    assert (check.verdict, check.exact) == ("verified", False)
    assert model.judge(lambda y: (y + 1) % 21).verdict == "failed"


@pytest.mark.parametrize("name", ["same", ""])
def test_scales_dont_depend_on_names(tmp_path, name):
    b = Builder()
    x, z, y = (b.tensor(name, ROW, "int8", scale, 1) for scale in (0.5, 0.25, 2.0))
    b.operator(Op.ADD, [x, z], y, schema.AddOptionsT())
    metadata = Pipeline(TfliteModel, tmp_path, b.export([x, z], [y])).model.metadata()
    assert metadata.scales.inputs == {0: Quantization(0.5, 1), 1: Quantization(0.25, 1)}
    assert metadata.scales.outputs == {0: Quantization(2.0, 1)}
    assert len({each.name for each in metadata.signature.inputs}) == 2


def test_any_failure_of_an_optional_implementation_is_survived(onnx, monkeypatch, capfd):
    model = onnx([node("Tanh", "x")])
    monkeypatch.setattr(model.model, "run_perturbed", lambda *_: {}["a bug"])
    assert model.refer().judge(unchanged).verdict == "verified"
    assert "Traceback" not in capfd.readouterr().err
