import pytest
from iree.compiler import ir

from iree_bench.formats.mlir.model import MlirModel
from iree_bench.formats.tflite.model import TfliteModel
from iree_bench.rewrites.applying import apply_rewrites
from iree_bench.rewrites.patterns import REWRITES
from tests.support import tflite_models
from tests.support.pipeline import Pipeline

WEIGHTS, POINTWISE = "float32_weights", "pointwise_as_matmul"


def text_of(bytecode):
    with ir.Context():
        return str(ir.Module.parse(bytecode))


@pytest.mark.parametrize(
    ("dtype", "counts", "gone"),
    [
        ("float16", {WEIGHTS: 1}, ["xf16"]),
        ("float16", {POINTWISE: 1}, ["conv2d", "12x1x1x5"]),
        ("float16", {WEIGHTS: 1, POINTWISE: 1}, ["conv2d", "12x1x1x5", "xf16"]),
        ("int8", {WEIGHTS: 0, POINTWISE: 1}, ["conv2d"]),
        ("uint8", {POINTWISE: 1}, ["conv2d"]),
    ],
)
def test_a_rewritten_model_is_verified(tmp_path, monkeypatch, dtype, counts, gone):
    pipeline = Pipeline(TfliteModel, tmp_path, tflite_models.convolution(dtype))
    before = (path := pipeline.imported()).read_bytes()
    after, found = apply_rewrites(before, counts)
    assert found == counts
    for word in gone:
        assert word in text_of(before)
        assert word not in text_of(after)
    assert apply_rewrites(before, [*counts][::-1])[0] == after
    path.write_bytes(after)
    monkeypatch.setattr(pipeline, "imported", lambda: path)
    assert pipeline.verdict() == "verified"


@pytest.mark.parametrize("window", [{"kernel": 3}, {"stride": 2}])
def test_other_convolutions_are_left_alone(tmp_path, window):
    model = tflite_models.convolution(**window)
    before = Pipeline(TfliteModel, tmp_path, model).imported().read_bytes()
    assert apply_rewrites(before, REWRITES) == (before, {WEIGHTS: 0, POINTWISE: 0})


def test_so_is_a_cast_of_an_input(tmp_path):
    text = """func.func @f(%x: tensor<8xf16>) -> tensor<8xf32> {
      %y = tosa.cast %x : (tensor<8xf16>) -> tensor<8xf32>
      return %y : tensor<8xf32>
    }"""
    before = Pipeline(MlirModel, tmp_path, text).imported().read_bytes()
    assert apply_rewrites(before, REWRITES)[0] == before
