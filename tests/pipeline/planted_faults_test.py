"""A small part of what //tools/calibration:faults measures."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from msgspec.structs import replace

from calibration.harming import Fault, Subject
from calibration.planting import KINDS
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.tflite.model import TfliteModel
from operators.tflite_builder import Builder
from tests.support import onnx_models, tflite_models
from tests.support.pipeline import HOST, Pipeline


def int8_convolution():
    rng, b = np.random.default_rng(0), Builder()
    x = b.tensor("x", [1, 8, 8, 4], "int8", 1 / 128)
    weights = b.tensor("w", [8, 3, 3, 4], "int8", 1 / 128, data=rng.integers(-99, 99, (8, 3, 3, 4)))
    bias = b.tensor("b", [8], "int32", 1 / 128**2, data=rng.integers(-9999, 9999, 8))
    y = b.tensor("y", [1, 8, 8, 8], "int8", 1 / 16)
    options = schema.Conv2DOptionsT(strideW=1, strideH=1)
    b.operator(schema.BuiltinOperator.CONV_2D, [x, weights, bias], y, options)
    return b.export([x], [y])


@pytest.mark.parametrize(
    ("model_class", "contents", "kind_count"),
    [
        (TfliteModel, int8_convolution(), len(KINDS) - 1),
        (OnnxModel, onnx_models.dense().SerializeToString(), 4),
    ],
    ids=["tflite", "onnx"],
)
def test_each_kind_is_caught(tmp_path, model_class, contents, kind_count):
    pipeline = Pipeline(model_class, tmp_path, contents).compile().refer()
    module = replace(pipeline.describe().module, mlir=pipeline.imported(), flags=HOST)
    subject = Subject(module, pipeline.run())
    assert subject.check.verdict == "verified"
    found = [subject.harm(fault) for fault in subject.faults(1)]
    assert len(found) == kind_count
    assert [each for each in found if not (each.moves_output and each.is_caught)] == []
    assert found[0].is_beyond_disagreement
    assert found[0].is_beyond_noise


def test_clamping_is_caught_only_by_the_wide_input(tmp_path):
    pipeline = Pipeline(TfliteModel, tmp_path, tflite_models.convolution()).compile().refer()
    module = replace(pipeline.describe().module, mlir=pipeline.imported(), flags=HOST)
    fault = Fault("Large values clamped", 0)
    found = Subject(module, pipeline.run()).harm(fault)
    assert (found.is_only_wide, found.is_caught) == (True, True)
    assert not Subject(module, pipeline.run(input_count=3)).harm(fault).is_caught
