"""Saves small TensorFlow and Keras models."""

import numpy as np

from iree_bench.formats.xla.tensorflow.setup import keras, tf

WEIGHTS = np.random.default_rng(0).normal(size=(16, 8)).astype(np.float32)
SPEC = tf.TensorSpec([None, 16], name="x")


def module():
    """With two exported functions, of which `scores` has named outputs."""
    root = tf.Module()
    root.weights, root.width = tf.Variable(WEIGHTS), tf.Variable([-1, 2, 4])
    root.forward = tf.function(lambda x: tf.reshape(x @ root.weights, root.width), [SPEC])
    root.scores = tf.function(
        lambda x: {"tanh": tf.tanh(x @ root.weights), "abs": tf.abs(x)}, [SPEC]
    )
    return root


def save_v1(folder):
    """With a variable of the old kind, and inputs whose order isn't their names'."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x, bias = v1.placeholder(tf.float32, [None, 16]), v1.placeholder(tf.float32, [8])
        y = x @ v1.Variable(WEIGHTS, use_resource=False) + bias
        y = y @ v1.Variable(np.tile(WEIGHTS.T, 16))  # Large enough to be taken out of the graph.
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), {"x": x, "bias": bias}, {"y": y})


def keras_model():
    keras.utils.set_random_seed(0)
    layers = keras.layers
    return keras.Sequential([
        keras.Input((8, 8, 3)),
        layers.Conv2D(4, 3, activation="relu"),
        layers.BatchNormalization(),
        layers.Dropout(0.5),
        layers.Flatten(),
        layers.Dense(5, name="logits"),
        layers.Softmax(),
    ])  # fmt: skip
