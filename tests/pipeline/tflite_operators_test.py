"""What TensorFlow's own converter writes, and bare IREE lacks or gets wrong."""

import numpy as np
import pytest

from iree_bench.base import arrays
from iree_bench.base.errors import UserError
from iree_bench.check import manifest
from iree_bench.formats.tflite.model import TfliteModel
from iree_bench.formats.xla.tensorflow.setup import tf
from tests.support.pipeline import Pipeline


def converted(function, *shapes, owner=None, types=None, **settings):
    concrete = tf.function(function).get_concrete_function(*map(tf.TensorSpec, shapes))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner or tf.Module())
    vars(converter).update(settings)
    if types:
        converter.target_spec.supported_ops = [types]
    return converter.convert()


def repairs_of_verified(folder, contents):
    result = Pipeline(TfliteModel, folder, contents).benchmark()
    assert result.check.verdict == "verified", result.reason
    return " ".join(result.repairs)


def test_top_k(tmp_path):
    assert "TOPK_V2" in repairs_of_verified(
        tmp_path, converted(lambda x: tf.math.top_k(x, 3), (2, 16))
    )


@pytest.mark.parametrize("before", [tf.float32, tf.int32])
def test_a_cast_to_uint8(tmp_path, before):
    def pixels(x):
        y = tf.cast(tf.abs(tf.cast(x * 255, before)), tf.uint8)
        return y, tf.cast(tf.transpose(y), tf.float32)

    assert "CAST" in repairs_of_verified(tmp_path, converted(pixels, (16, 64)))


def test_sparse_weights(tmp_path):
    rng, shape = np.random.default_rng(0), (3, 3, 8, 8)
    pruned = (rng.normal(size=shape) * (rng.random(shape) < 0.1)).astype("f4")
    contents = converted(
        lambda x: tf.nn.conv2d(x, pruned, 1, "SAME"),
        (1, 6, 6, 8),
        optimizations=[tf.lite.Optimize.EXPERIMENTAL_SPARSITY],
    )
    assert "DENSIFY" in repairs_of_verified(tmp_path, contents)


def test_int16_activations_with_a_negative_bias(tmp_path):
    rng = np.random.default_rng(0)
    weights, bias = rng.normal(size=(1, 1, 16, 8)).astype("f4"), np.linspace(-2, 2, 8, dtype="f4")
    contents = converted(
        lambda x: tf.nn.conv2d(x, weights, 1, "VALID") + bias,
        (1, 4, 4, 16),
        types=tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8,
        optimizations=[tf.lite.Optimize.DEFAULT],
        representative_dataset=lambda: [[rng.uniform(-1, 1, (1, 4, 4, 16)).astype("f4")]] * 2,
    )
    assert repairs_of_verified(tmp_path, contents)
    assert Pipeline(TfliteModel, tmp_path, contents, repairs=False).benchmark().status == "failed"


def test_a_variable_is_carried_from_each_input_to_the_next(tmp_path):
    counter = tf.Module()
    counter.total = tf.Variable(tf.ones((1, 4)))
    contents = converted(lambda x: counter.total.assign_add(x) * 2, (1, 4), owner=counter)
    model = Pipeline(TfliteModel, tmp_path, contents)
    assert model.verdict() == "verified"
    assert model.model.signature.inputs[1].name.startswith("state/")
    type_, folder = model.model.signature.inputs[1].type, model.files.reference
    first, second = (arrays.read_raw(manifest.input_file(folder, i, 1), type_) for i in (0, 1))
    np.testing.assert_array_equal(first, 1)
    np.testing.assert_allclose(second, 1 + model.first_input())


def test_an_operator_that_cant_be_repaired_is_named_with_the_cut_that_avoids_it(tmp_path):
    def detect(boxes, scores):
        return tf.image.non_max_suppression(boxes, tf.tanh(scores, name="score"), 4)

    contents = converted(detect, (12, 4), (12,))
    with pytest.raises(UserError, match=r'NON_MAX_SUPPRESSION(.|\n)*outputs = \["score"\]'):
        Pipeline(TfliteModel, tmp_path, contents).imported()
    assert Pipeline(TfliteModel, tmp_path, contents, outputs=["score"]).verdict() == "verified"
