"""Weights outside the module, and the memory of the whole process."""

import numpy as np
import pytest

from iree_bench.ab import sides
from iree_bench.base.errors import UserError
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.tflite.model import TfliteModel
from iree_bench.harness import resident_memory
from iree_bench.harness.timer import Timer
from iree_bench.mlir import parameters
from tests.support import archives, onnx_models, tflite_models
from tests.support.pipeline import Pipeline

MODELS = {
    "onnx": (OnnxModel, onnx_models.dense().SerializeToString()),
    "tflite": (TfliteModel, tflite_models.wide_dense()),
}


@pytest.mark.parametrize("format_", MODELS)
def test_the_module_reads_its_weights_from_the_archive(tmp_path, format_):
    pipeline = Pipeline(MODELS[format_][0], tmp_path, MODELS[format_][1])
    result = pipeline.compile(mlir=pipeline.externalized()).benchmark(deadline=0)
    (archive,) = pipeline.model.archives
    assert (result.reason, result.check.verdict) == (None, "verified")
    assert result.metrics["parameter_size"].median == archive.stat().st_size
    assert result.metrics["constant_size"].median < parameters.MIN_BYTES

    if format_ == "tflite":  # Its import is plain MLIR, which names the parameters.
        named = Pipeline(MlirModel, tmp_path, pipeline.folder / "imported.mlirbc", data=[archive])
        assert named.benchmark(deadline=0).check.verdict == "cross-checked"

    # The names and the sizes come first, and stay.
    data = archive.read_bytes()
    archive.write_bytes(data[:512] + bytes(len(data) - 512))
    assert pipeline.benchmark(deadline=0).check.verdict == "failed"


@pytest.mark.parametrize(("scope", "name"), [("model", "My W.SAFETENSORS"), ("", "w.safetensors")])
def test_mlir_takes_its_parameters_from_data(tmp_path, scope, name):
    weights = np.linspace(1, 2, 512, dtype=np.float32)
    data = [archives.safetensors(tmp_path / name, weights)]
    pipeline = Pipeline(MlirModel, tmp_path, archives.scaled(scope=scope), data=data).compile()
    given = [np.full(512, 1, np.float32), np.full(512, -3, np.float32)]
    pipeline.refer([[x] for x in given], [[x * weights] for x in given])
    checked = pipeline.benchmark(deadline=0)
    assert (checked.reason, checked.check.verdict) == (None, "verified")
    assert Timer.of(sides.stage(pipeline.run(), checked, tmp_path)).sample() > 0


def test_peak_rss_counts_the_weights_and_the_runtime(tmp_path):
    def peak(length):
        data = [archives.safetensors(tmp_path / "w.safetensors", np.ones(length))]
        pipeline = Pipeline(MlirModel, tmp_path, archives.scaled(length), data=data)
        return pipeline.refer(input_count=1).benchmark(deadline=0).metrics["peak_rss"].median

    small, large = peak(512), peak(1 << 20)
    assert small > 1 << 20
    assert large - small > 2.5 * (4 << 20)  # The weights, the input and the output.


def test_mlir_without_its_archive_is_refused(tmp_path):
    with pytest.raises(UserError, match="names parameters, and no archive has their values"):
        Pipeline(MlirModel, tmp_path, archives.scaled())


def test_several_scopes_go_by_the_names_of_the_archives(tmp_path):
    a, b = tmp_path / "a.irpa", tmp_path / "b.gguf"
    assert parameters.archives_for(["a", "b"], [b, a, tmp_path / "a.txt"]) == {a: "a", b: "b"}
    with pytest.raises(UserError, match="no archive is named after 'b'"):
        parameters.archives_for(["a", "b"], [a])


def test_a_peak_rss_that_cant_be_had_is_explained(tmp_path, monkeypatch):
    # A device whose /proc keeps a process's files to itself.
    monkeypatch.setattr(
        resident_memory, "_SCRIPT", resident_memory._SCRIPT.replace("/proc/$$", "/x")
    )
    data = [archives.safetensors(tmp_path / "w.safetensors", np.ones(8))]
    pipeline = Pipeline(MlirModel, tmp_path, archives.scaled(8), data=data)
    result = pipeline.refer(input_count=1).benchmark(deadline=0)
    assert "peak_rss" not in result.metrics
    assert any("There is no peak_rss" in each for each in result.warnings)
