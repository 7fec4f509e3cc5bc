"""The MobileNets, and the networks that are built on them."""

from collections.abc import Iterator

import tensorflow as tf

from architectures.layers import (
    Activation,
    conv_unit,
    convolve,
    depthwise_unit,
    global_average,
)
from architectures.weights import Tensor, Weights

# ImageNet's, and the background class that TensorFlow's models add.
_CLASSES = 1001

# Channels, repeats, and the first one's stride.
_V1_STAGES = [(64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2)]
_V2_STAGES = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]


def _blocks(
    stages: list[tuple[int, int, int]], width: float, output_stride: int
) -> Iterator[tuple[int, int, int]]:
    """Each block's channels, stride and dilation. Past `output_stride`, strides become dilation."""
    reached, dilation = 2, 1
    for channels, repeats, first_stride in stages:
        for stride in [first_stride] + [1] * (repeats - 1):
            if reached < output_stride:
                yield int(channels * width), stride, 1
                reached *= stride
            else:
                yield int(channels * width), 1, dilation
                dilation *= stride


def _v1_features(w: Weights, x: Tensor, width: float = 1, output_stride: int = 32) -> Tensor:
    x = conv_unit(w, "stem", x, int(32 * width), 3, 2)
    for i, (channels, stride, dilation) in enumerate(_blocks(_V1_STAGES, width, output_stride)):
        if output_stride < 32:  # PoseNet also stops widening there.
            channels = min(channels, int(512 * width))
        x = depthwise_unit(w, f"block{i}.depthwise", x, 3, stride, dilation=dilation)
        x = conv_unit(w, f"block{i}.pointwise", x, channels)
    return x


def expand(
    w: Weights, name: str, x: Tensor, ratio: int, activation: Activation = tf.nn.relu6
) -> Tensor:
    """The start of an inverted residual block."""
    if ratio == 1:
        return x
    return conv_unit(w, f"{name}.expand", x, x.shape[-1] * ratio, activation=activation)


def project(w: Weights, name: str, x: Tensor, channels: int, shortcut: Tensor) -> Tensor:
    """The end of an inverted residual block, which adds its input if that has the same shape."""
    adds = shortcut.shape == [*x.shape[:-1], channels]
    gain = 0.4 if adds else 1
    y = conv_unit(w, f"{name}.project", x, channels, activation=lambda y: y, gain=gain)
    return shortcut + y if adds else y


def _v2_features(
    w: Weights, x: Tensor, width: float = 1, output_stride: int = 32
) -> tuple[Tensor, list[Tensor]]:
    """The last block's output, and each block's expansion."""
    x, expansions = conv_unit(w, "stem", x, int(32 * width), 3, 2), []
    for i, (channels, stride, dilation) in enumerate(_blocks(_V2_STAGES, width, output_stride)):
        expansions.append(expand(w, f"block{i}", x, 6 if i else 1))
        y = depthwise_unit(w, f"block{i}.depthwise", expansions[-1], 3, stride, dilation=dilation)
        x = project(w, f"block{i}", y, channels, x)
    return x, expansions


def classify(w: Weights, features: Tensor, classes: int, gain: float = 4) -> Tensor:
    # The gain makes a few seeded classes stand out, as trained ones do.
    logits = convolve(w, "logits", global_average(features), classes, gain=gain)
    return tf.nn.softmax(tf.reshape(logits, [-1, classes]))


def mobilenet_v1(w: Weights, image: Tensor) -> list[Tensor]:
    return [classify(w, _v1_features(w, image), _CLASSES, gain=16)]


def person_detect(w: Weights, image: Tensor) -> list[Tensor]:
    return [classify(w, _v1_features(w, image, width=0.25), 2, gain=16)]


def mobilenet_v2(w: Weights, image: Tensor) -> list[Tensor]:
    features, _ = _v2_features(w, image)
    return [classify(w, conv_unit(w, "head", features, 1280), _CLASSES)]


def posenet(w: Weights, image: Tensor) -> list[Tensor]:
    features = _v1_features(w, image, width=0.75, output_stride=16)
    heads = {"heatmaps": 17, "short_offsets": 34, "mid_offsets": 64, "segments": 1}
    return [convolve(w, name, features, channels) for name, channels in heads.items()]


def _resize(x: Tensor, like: Tensor) -> Tensor:
    return tf.compat.v1.image.resize_bilinear(x, like.shape[1:3], align_corners=True)


def deeplab_v3(w: Weights, image: Tensor) -> list[Tensor]:
    x, _ = _v2_features(w, image, width=0.5, output_stride=8)
    whole_image = conv_unit(w, "image_pooling", global_average(x), 256, activation=tf.nn.relu)
    local = conv_unit(w, "aspp", x, 256, activation=tf.nn.relu)
    x = tf.concat([_resize(whole_image, local), local], -1)
    x = conv_unit(w, "concat_projection", x, 256, activation=tf.nn.relu)
    return [_resize(convolve(w, "logits", x, 21), image)]


def mobile_ssd(w: Weights, image: Tensor) -> list[Tensor]:
    """Each anchor's box, and its scores for COCO's 91 classes."""
    x, expansions = _v2_features(w, image)
    maps = [expansions[13], conv_unit(w, "head", x, 1280)]
    for i, channels in enumerate([512, 256, 256, 128]):
        x = conv_unit(w, f"extra{i}.reduce", maps[-1], channels // 2)
        maps.append(conv_unit(w, f"extra{i}", x, channels, 3, 2))

    def predict(name: str, width: int) -> Tensor:
        predictions = [
            convolve(w, f"{name}{i}", features, (6 if i else 3) * width)
            for i, features in enumerate(maps)
        ]
        return tf.concat([tf.reshape(each, [each.shape[0], -1, width]) for each in predictions], 1)

    return [predict("boxes", 4), predict("classes", 91)]
