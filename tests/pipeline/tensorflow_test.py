"""SavedModel and Keras."""

import functools
import gc
import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest

from iree_bench.base.errors import UserError
from iree_bench.check import manifest
from iree_bench.formats.xla.tensorflow.keras import KerasModel
from iree_bench.formats.xla.tensorflow.savedmodel.model import SavedModel
from iree_bench.formats.xla.tensorflow.setup import keras, tf
from tests.support import tensorflow_models as models
from tests.support.pipeline import Pipeline


@pytest.fixture
def saved(tmp_path):
    def load(root, signatures=None, **declaration):
        tf.saved_model.save(root, tmp_path / "m", signatures or {})
        return Pipeline(SavedModel, tmp_path, tmp_path / "m", **declaration)

    return load


def test_an_exported_name_with_a_batch_of_one(saved):
    pipeline = saved(models.module(), entry_function="forward")
    assert pipeline.model.signature.function == "forward"
    assert pipeline.types()[0] == ["1x16xf32"]
    assert pipeline.verdict() == "verified"
    assert str(pipeline.folder.parent).encode() not in pipeline.imported().read_bytes()


def test_a_signature_with_chosen_inputs_and_outputs(saved):
    root = models.module()
    pipeline = saved(root, {"serving_default": root.scores}, inputs=["3x16xf32"], outputs=["tanh"])
    assert [str(each) for each in pipeline.model.signature.outputs] == ["tanh (3x8xf32)"]
    assert pipeline.verdict() == "verified"


def test_v1_is_the_same_as_a_folder_and_in_an_archive(tmp_path):
    models.save_v1(folder := tmp_path / "export/1")
    archive = shutil.make_archive(tmp_path / "My Model", "gztar", tmp_path / "export")
    plain, packed = (Pipeline(SavedModel, tmp_path, src) for src in (folder, Path(archive)))
    assert [tensor.name for tensor in plain.model.signature.inputs] == ["bias", "x"]
    assert plain.model.metadata() == packed.model.metadata()
    assert packed.verdict() == "verified"


def test_optimizer_state_as_keras_2_saved_it(tmp_path):
    root = models.module()
    root.optimizer = tf.compat.v1.train.AdamOptimizer()
    root.optimizer.apply_gradients([(tf.ones_like(root.weights), root.weights)])
    tf.saved_model.save(root, tmp_path / "m", root.scores)
    # TensorFlow refuses to load a function beside the one that it was saved from.
    del root
    gc.collect()
    with pytest.raises(AttributeError, match="add_slot"):
        tf.saved_model.load(tmp_path / "m")
    assert Pipeline(SavedModel, tmp_path, tmp_path / "m").verdict() == "verified"


def test_a_wrong_name_lists_the_right_ones(saved):
    with pytest.raises(UserError, match="no function 'predict'.\n.* one of: forward, scores"):
        saved(models.module(), entry_function="predict")


def test_no_function_lists_what_there_is(saved):
    root = tf.Module()
    root.weights, root.never_traced = tf.Variable(1.0), tf.function(lambda x: x)
    with pytest.raises(UserError, match="exports no function. All that it has is: .*weights"):
        saved(root)


def test_a_stateful_keras_layer_follows_one_model(tmp_path):
    keras.utils.set_random_seed(0)
    cell = keras.layers.SimpleRNN(6, stateful=True, unroll=True)
    model = keras.Sequential([keras.Input((2, 10), batch_size=1), cell, keras.layers.Dense(3)])
    model.save(tmp_path / "m.keras")
    pipeline = Pipeline(KerasModel, tmp_path, tmp_path / "m.keras")
    check, folder = pipeline.benchmark(deadline=0).check, pipeline.files.reference
    assert (check.verdict, check.stream) == ("verified", True)
    for number in range(20):
        frame = np.fromfile(manifest.input_file(folder, number, 0), "f4").reshape(1, 2, 10)
        expected = np.fromfile(manifest.output_file(folder, number, 0), "f4")
        np.testing.assert_allclose(model(frame)[0], expected, atol=1e-5)


def test_a_saved_models_state_may_be_declared(saved):
    root, spec = tf.Module(), tf.TensorSpec([16])
    root.step = tf.function(lambda x, h: {"y": h * x, "next": tf.tanh(h + x)}, [spec, spec])
    check = saved(root, state={"next": "h"}).benchmark(deadline=0).check
    assert (check.verdict, check.stream) == ("verified", True)


def test_a_saved_model_that_changes_a_variable_is_refused(saved):
    root = tf.Module()
    root.total = tf.Variable(0.0)
    root.add = tf.function(lambda x: root.total.assign_add(x), [tf.TensorSpec([])])
    with pytest.raises(UserError, match="add changes a variable"):
        saved(root).imported()


def test_an_operator_that_xla_lacks_is_named(saved):
    root = tf.Module()
    root.f = tf.function(
        lambda x: tf.strings.to_number(tf.strings.as_string(x)), [tf.TensorSpec([2])]
    )
    with pytest.raises(UserError, match="XLA can't convert the model: .*AsString"):
        saved(root).imported()


def test_missing_variables_and_a_damaged_graph(tmp_path):
    tf.saved_model.save(models.module(), folder := tmp_path / "m")
    shutil.rmtree(folder / "variables")
    with pytest.raises(UserError, match="is without its variables"):
        Pipeline(SavedModel, tmp_path, folder)
    (folder / "saved_model.pb").write_bytes((folder / "saved_model.pb").read_bytes()[:500])
    with pytest.raises(UserError, match="truncated or damaged"):
        Pipeline(SavedModel, tmp_path, folder)


@pytest.mark.parametrize("suffix", ["keras", "h5"])
def test_keras_however_it_was_saved(tmp_path, suffix):
    models.keras_model().save(path := tmp_path / f"m.{suffix}")
    packed = gzip.compress(path.read_bytes())
    pipeline = Pipeline(KerasModel, tmp_path, packed, f"My Net.{suffix.upper()}.gz")
    assert pipeline.types() == [["1x8x8x3xf32"], ["1x5xf32"]]
    assert pipeline.verdict() == "verified"


def test_keras_cut_at_a_layer(tmp_path):
    models.keras_model().save(path := tmp_path / "m.keras")
    load = functools.partial(Pipeline, KerasModel, tmp_path, path)
    pipeline = load(outputs=["logits"]).refer()
    assert pipeline.model.run([[pipeline.first_input()]])[0][0].min() < 0
    with pytest.raises(UserError, match="last first, are: softmax"):
        load(outputs=["scores"])


def test_keras_with_named_inputs(tmp_path):
    inputs = {"b": keras.Input((3,), name="b"), "a": keras.Input((2,), name="a")}
    joined = keras.layers.Concatenate()([inputs["b"], inputs["a"]])
    keras.Model(inputs, {"joined": joined}).save(path := tmp_path / "m.keras")
    pipeline = Pipeline(KerasModel, tmp_path, path)
    assert pipeline.types() == [["1x2xf32", "1x3xf32"], ["1x5xf32"]]
    assert pipeline.verdict() == "verified"


def test_keras_weights_alone_are_refused(tmp_path):
    models.keras_model().save_weights(path := tmp_path / "m.weights.h5")
    with pytest.raises(UserError, match="not weights alone"):
        Pipeline(KerasModel, tmp_path, path)


def test_its_peer_and_its_layers(saved):
    pipeline = saved(models.module(), entry_function="forward")
    peer = pipeline.peer("savedmodel")
    assert (peer.name[:10], peer.check.verdict) == ("TensorFlow", "verified")
    assert any("matmul" in name.lower() for name in pipeline.layers())
