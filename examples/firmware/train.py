"""Writes digits.tflite and held_out.npz. It needs scikit-learn and TensorFlow."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits

TRAINING_COUNT = 1297

tf.keras.utils.set_random_seed(0)
digits = load_digits()
images = digits.images[..., np.newaxis].astype(np.float32)
model = tf.keras.Sequential(
    [
        tf.keras.Input((8, 8, 1), batch_size=1, name="pixels"),
        tf.keras.layers.Conv2D(8, 3, activation="relu", name="edges"),
        tf.keras.layers.Conv2D(16, 3, activation="relu", name="strokes"),
        tf.keras.layers.Flatten(),
        tf.keras.layers.Dense(10, name="scores"),
    ]
)
model.compile("adam", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
model.fit(images[:TRAINING_COUNT], digits.target[:TRAINING_COUNT], epochs=30, verbose=0)

converter = tf.lite.TFLiteConverter.from_keras_model(model)
converter.optimizations = [tf.lite.Optimize.DEFAULT]
converter.representative_dataset = lambda: ([each[np.newaxis]] for each in images[:TRAINING_COUNT])
converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
converter.inference_input_type = converter.inference_output_type = tf.int8
Path("digits.tflite").write_bytes(converter.convert())
np.savez_compressed(
    "held_out.npz", images=images[TRAINING_COUNT:], labels=digits.target[TRAINING_COUNT:]
)
