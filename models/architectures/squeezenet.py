"""SqueezeNet 1.0."""

import tensorflow as tf

from architectures.layers import RECTIFIER_GAIN, convolve, global_average
from architectures.weights import Tensor, Weights

# The squeezed width of each fire module. A max pool comes before each stage.
_STAGES = [[16, 16, 32], [32, 48, 48, 64], [64]]


def _unit(w: Weights, name: str, x: Tensor, channels: int, size: int, stride: int = 1) -> Tensor:
    return tf.nn.relu(convolve(w, name, x, channels, size, stride, gain=RECTIFIER_GAIN))


def squeezenet(w: Weights, image: Tensor) -> list[Tensor]:
    x = _unit(w, "stem", image, 96, 7, 2)
    for stage, widths in enumerate(_STAGES):
        x = tf.nn.max_pool2d(x, 3, 2, "VALID")
        for i, width in enumerate(widths):
            name = f"stage{stage}.fire{i}"
            x = _unit(w, f"{name}.squeeze", x, width, 1)
            x = tf.concat([_unit(w, f"{name}.expand{k}", x, 4 * width, k) for k in (1, 3)], -1)
    scores = global_average(_unit(w, "logits", x, 1001, 1))
    return [tf.nn.softmax(tf.reshape(scores, [-1, 1001]))]
