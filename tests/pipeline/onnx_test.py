import functools
import io
import zipfile

import numpy as np
import onnx
import pytest

from iree_bench.base.errors import UserError
from iree_bench.formats.onnx.model import OnnxModel
from tests.support import onnx_models as models
from tests.support.pipeline import Pipeline


@pytest.fixture
def load(tmp_path):
    return lambda model, **kwargs: Pipeline(
        OnnxModel, tmp_path, model.SerializeToString(), **kwargs
    )


@pytest.fixture
def split(tmp_path):
    """A model's bytes, and the side file that holds its weights."""
    (tmp_path / "my weights").mkdir()
    location = "my weights/w.bin"
    onnx.save(models.dense(), tmp_path / "m.onnx", save_as_external_data=True, location=location)
    return (tmp_path / "m.onnx").read_bytes(), tmp_path / location


def test_entry_and_signature_are_read_from_the_file(load):
    model = load(models.dense(name="torch-jit.export"))
    assert model.model.signature.function == "torch_jit_export"
    assert model.types() == [["1x64xf32"], ["1x8xf32"]]
    assert model.verdict() == "verified"


@pytest.mark.parametrize("batch", ["batch", -1, None])
def test_a_dynamic_dimension_must_be_fixed(load, batch):
    with pytest.raises(UserError, match=r'Set inputs = \["\?x64xf32"\]'):
        load(models.dense(batch))
    assert load(models.dense(batch), inputs=["3x64xf32"]).types() == [["3x64xf32"], ["3x8xf32"]]


def test_a_dequantized_output_may_have_a_few_values_one_step_off(load):
    model = load(models.quantized_dense())
    assert model.benchmark().check.exact
    one_value = model.judge(lambda y: y + (np.arange(y.size) == 0).reshape(y.shape) / 16)
    assert (one_value.verdict, one_value.exact) == ("verified", False)
    assert model.judge(lambda y: y + 1 / 16).verdict == "failed"


def test_a_model_that_amplifies_rounding_errors_is_allowed_them(load):
    model = load(models.ill_conditioned())
    (output,) = model.benchmark().check.outputs
    assert (output.passed, output.input_dependent) == (True, True)
    assert not model.refer(atol=1e-3).benchmark().check.outputs[0].passed
    assert model.refer().judge(lambda y: y + output.tolerance.atol * 0.9).verdict == "failed"


@pytest.mark.parametrize("atol", [None, 1])
def test_a_fault_that_the_optimized_kernels_share_fails(load, atol):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 19]>
        net (uint8[1, 4, 16, 16] x) => (uint8[1, 4, 9, 9] y)
        <float scale = {0.5}, uint8 zero = {9}> {
            image = DequantizeLinear(x, scale, zero)
            means = AveragePool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1],
                ceil_mode = 1, count_include_pad = 1> (image)
            y = QuantizeLinear(means, scale, zero)
        }""")
    assert load(model, repairs=False).refer(atol=atol).benchmark().check.verdict == "failed"


def test_an_old_model_is_upgraded(load):
    model = models.dense(opset=11)
    model.ir_version = 3
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", models.FLOAT, [64, 8]))
    assert load(model).verdict() == "verified"


def test_a_wrong_entry_function_lists_the_real_one(load):
    with pytest.raises(UserError, match="one of: net"):
        load(models.dense(), entry_function="forward")


def test_a_custom_operator_is_named_with_the_cut_that_avoids_it(load):
    model = models.dense(tail=("Decode", "acme"))
    with pytest.raises(UserError, match=r'acme.Decode(.|\n)*outputs = \["logits"\]'):
        load(model)
    assert load(model, outputs=["logits"]).verdict() == "verified"


def test_token_ids_cover_their_table(load):
    model = load(models.embedding())
    assert model.verdict() == "verified"
    assert 30 < model.first_input().max() < 50


def test_ids_outside_the_table_are_refused(load):
    with pytest.raises(UserError, match="onnxruntime .* can't run the model"):
        load(models.embedding()).refer(input_ranges=[("ids", (0, 5000))])


def test_external_data(tmp_path, split):
    contents, weights = split
    assert Pipeline(OnnxModel, tmp_path, contents, data=[weights]).verdict() == "verified"


def test_external_data_in_the_models_archive(tmp_path, split):
    contents, weights = split
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("v1/m.onnx", contents)
        archive.write(weights, "v1/my weights/w.bin")
    zipped = Pipeline(OnnxModel, tmp_path, packed.getvalue(), "m.zip")
    plain = Pipeline(OnnxModel, tmp_path, contents, data=[weights])
    assert zipped.imported().read_bytes() == plain.imported().read_bytes()
    assert zipped.model.metadata() == plain.model.metadata()


def test_missing_or_truncated_external_data(tmp_path, split):
    contents, weights = split
    with pytest.raises(UserError, match="my weights/w.bin, which wasn't given.\nAdd .* to data"):
        Pipeline(OnnxModel, tmp_path, contents)
    weights.write_bytes(weights.read_bytes()[:100])
    with pytest.raises(UserError, match="truncated or damaged"):
        Pipeline(OnnxModel, tmp_path, contents, data=[weights])


def test_every_truncation_is_refused(tmp_path):
    contents = models.dense().SerializeToString()
    load_bytes = functools.partial(Pipeline, OnnxModel, tmp_path)
    for length in range(2, len(contents), 13):
        with pytest.raises(UserError, match="truncated or damaged"):
            load_bytes(contents[:length])
