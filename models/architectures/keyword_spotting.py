"""MLPerf Tiny's keyword spotter, which is a depthwise separable network."""

import tensorflow as tf

from architectures.layers import RECTIFIER_GAIN, batch_norm, conv_unit, depthwise_unit
from architectures.mobilenet import classify
from architectures.weights import Tensor, Weights

_CHANNELS, _WORDS = 64, 12


def ds_cnn(w: Weights, spectrogram: Tensor) -> list[Tensor]:
    kernel = w.get("stem.weight", (10, 4, 1, _CHANNELS), std=RECTIFIER_GAIN / 40**0.5)
    x = tf.nn.relu(batch_norm(w, "stem.norm", tf.nn.conv2d(spectrogram, kernel, 2, "SAME")))
    for i in range(4):
        x = depthwise_unit(w, f"block{i}.depthwise", x, activation=tf.nn.relu)
        x = conv_unit(w, f"block{i}.pointwise", x, _CHANNELS, activation=tf.nn.relu)
    return [classify(w, x, _WORDS)]
