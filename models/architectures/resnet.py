"""ResNet-50 v1.5, with the names of Hugging Face's microsoft/resnet-50."""

import tensorflow as tf

from architectures.layers import batch_norm, convolve, dense
from architectures.weights import Tensor, Weights


def _padding(size: int) -> list[list[int]]:
    """The same on both sides, which "SAME" isn't when there is a stride."""
    return [[0, 0], [size // 2] * 2, [size // 2] * 2, [0, 0]]


def _unit(w: Weights, name: str, x: Tensor, channels: int, size: int, stride: int = 1) -> Tensor:
    x = convolve(
        w, f"{name}.convolution", x, channels, size, stride, padding=_padding(size), bias=False
    )
    return batch_norm(w, f"{name}.normalization", x, 1e-5)


def resnet50(w: Weights, image: Tensor) -> list[Tensor]:
    x = tf.nn.relu(_unit(w, "resnet.embedder.embedder", image, 64, 7, 2))
    x = tf.nn.max_pool2d(tf.pad(x, _padding(3)), 3, 2, "VALID")
    for stage, repeats in enumerate([3, 4, 6, 3]):
        for i in range(repeats):
            name, narrow = f"resnet.encoder.stages.{stage}.layers.{i}", 64 << stage
            stride = 2 if stage and not i else 1
            y = tf.nn.relu(_unit(w, f"{name}.layer.0", x, narrow, 1))
            y = tf.nn.relu(_unit(w, f"{name}.layer.1", y, narrow, 3, stride))
            y = _unit(w, f"{name}.layer.2", y, 4 * narrow, 1)
            x = tf.nn.relu(y + (x if i else _unit(w, f"{name}.shortcut", x, 4 * narrow, 1, stride)))
    return [dense(w, "classifier.1", tf.reduce_mean(x, [1, 2]), 1000)]


def resnet50_channels_first(w: Weights, image: Tensor) -> list[Tensor]:
    return resnet50(w, tf.transpose(image, [0, 2, 3, 1]))
