"""One module with dynamic inputs, at several shapes."""

import pytest

from iree_bench.base.errors import UserError
from iree_bench.contracts.workload import AtShape
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.tflite.model import TfliteModel
from tests.support import onnx_models, tflite_models
from tests.support.pipeline import Pipeline

TANH = """func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = math.tanh %x : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}"""


def test_one_onnx_module_serves_every_batch(tmp_path):
    model = onnx_models.dense(batch="n").SerializeToString()
    pipeline = Pipeline(OnnxModel, tmp_path, model, inputs=["?x64xf32"]).compile()
    for size in (1, 37):
        result = pipeline.benchmark(deadline=0, **pipeline.with_workload(AtShape(size)))
        assert (result.reason, result.check.verdict) == (None, "verified")
        assert (result.shape, result.size) == ([f"{size}x64xf32"], size)
        rates = [size * 1e9 / each for each in result.latency.samples]
        assert result.metrics["throughput"].samples == rates


def test_a_shape_may_give_each_dimension(tmp_path):
    pipeline = Pipeline(MlirModel, tmp_path, TANH, inputs=["?x?xf32"]).compile()
    result = pipeline.benchmark(deadline=0, **pipeline.with_workload(AtShape(["3x50xf32"])))
    assert (result.reason, result.size) == (None, 150)
    with pytest.raises(UserError, match=r"shape gives 150xf32, and the model takes"):
        pipeline.with_workload(AtShape(["150xf32"]))


def test_a_format_that_must_be_static_says_so(tmp_path):
    with pytest.raises(UserError, match="has a dynamic dimension") as refusal:
        Pipeline(TfliteModel, tmp_path, tflite_models.any_width(), inputs=["1x?xf32"])
    assert "stays dynamic" not in str(refusal.value)
