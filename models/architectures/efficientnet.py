"""EfficientNet-Lite0 and EfficientNetV2-S."""

import tensorflow as tf

from architectures.layers import conv_unit, convolve, depthwise_unit, global_average
from architectures.mobilenet import classify, expand, project
from architectures.weights import Tensor, Weights

# Channels, repeats, the first one's stride, expansion, and kernel size.
_LITE0_STAGES = [
    (16, 1, 1, 1, 3),
    (24, 2, 2, 6, 3),
    (40, 2, 2, 6, 5),
    (80, 3, 2, 6, 3),
    (112, 3, 1, 6, 5),
    (192, 4, 2, 6, 5),
    (320, 1, 1, 6, 3),
]
# Channels, repeats, the first one's stride, and expansion.
_V2_FUSED_STAGES = [(48, 4, 2, 4), (64, 4, 2, 4)]
_V2_STAGES = [(128, 6, 2, 4), (160, 9, 1, 6), (256, 15, 2, 6)]


def efficientnet_lite0(w: Weights, image: Tensor) -> list[Tensor]:
    x = conv_unit(w, "stem", image, 32, 3, 2)
    for stage, (channels, repeats, stride, ratio, size) in enumerate(_LITE0_STAGES):
        for i in range(repeats):
            name = f"stage{stage}.block{i}"
            y = expand(w, name, x, ratio)
            y = depthwise_unit(w, f"{name}.depthwise", y, size, 1 if i else stride)
            x = project(w, name, y, channels, x)
    return [classify(w, conv_unit(w, "head", x, 1280), 1000)]


def _swish(x: Tensor) -> Tensor:
    return x * tf.sigmoid(x)


def _squeeze_and_excite(w: Weights, name: str, x: Tensor, width: int) -> Tensor:
    squeezed = _swish(convolve(w, f"{name}.squeeze", global_average(x), width))
    return x * tf.sigmoid(convolve(w, f"{name}.excite", squeezed, x.shape[-1]))


def efficientnet_v2_s(w: Weights, image: Tensor) -> list[Tensor]:
    x = conv_unit(w, "stem", image, 24, 3, 2, activation=_swish, gain=4)
    for i in range(2):
        x += conv_unit(w, f"plain{i}", x, 24, 3, activation=_swish)
    for stage, (channels, repeats, stride, ratio) in enumerate(_V2_FUSED_STAGES):
        for i in range(repeats):
            name, wide = f"fused{stage}.block{i}", x.shape[-1] * ratio
            y = conv_unit(w, name, x, wide, 3, 1 if i else stride, activation=_swish)
            x = project(w, name, y, channels, x)
    for stage, (channels, repeats, stride, ratio) in enumerate(_V2_STAGES):
        for i in range(repeats):
            name = f"stage{stage}.block{i}"
            y = expand(w, name, x, ratio, _swish)
            y = depthwise_unit(w, f"{name}.depthwise", y, 3, 1 if i else stride, activation=_swish)
            x = project(w, name, _squeeze_and_excite(w, name, y, x.shape[-1] // 4), channels, x)
    return [classify(w, conv_unit(w, "head", x, 1280, activation=_swish), 1000)]
