"""The layers that the networks share. Images have their channels last.

Seeded weights are scaled to keep each layer's output about as large as its input. Otherwise a deep
network's answer fades to a constant, and checking it proves nothing.
"""

from collections.abc import Callable

import tensorflow as tf

from architectures.weights import Tensor, Weights

Activation = Callable[[Tensor], Tensor]

# What makes up for the half of a signal that a rectifier drops.
RECTIFIER_GAIN = 2**0.5


def dense(
    w: Weights, name: str, x: Tensor, width: int, *, gain: float = 1, bias: bool = True
) -> Tensor:
    depth = x.shape[-1]
    kernel = w.get(f"{name}.weight", (depth, width), std=gain / depth**0.5, stored_axes=(1, 0))
    y = tf.matmul(x, kernel)
    return y + w.get(f"{name}.bias", (width,)) if bias else y


def convolve(
    w: Weights,
    name: str,
    x: Tensor,
    channels: int,
    size: int = 1,
    stride: int = 1,
    *,
    padding: str | list[list[int]] = "SAME",
    gain: float = 1,
    bias: bool = True,
) -> Tensor:
    depth = x.shape[-1]
    shape, std = (size, size, depth, channels), gain / size / depth**0.5
    kernel = w.get(f"{name}.weight", shape, std=std, stored_axes=(2, 3, 1, 0))
    y = tf.nn.conv2d(x, kernel, stride, padding)
    return tf.nn.bias_add(y, w.get(f"{name}.bias", (channels,))) if bias else y


def batch_norm(w: Weights, name: str, x: Tensor, epsilon: float = 1e-3) -> Tensor:
    shape = x.shape[-1:]
    return tf.compat.v1.nn.fused_batch_norm(
        x,
        w.get(f"{name}.weight", shape, mean=1),
        w.get(f"{name}.bias", shape),
        w.get(f"{name}.running_mean", shape),
        w.get(f"{name}.running_var", shape, mean=1),
        epsilon,
        is_training=False,
    )[0]


def conv_unit(
    w: Weights,
    name: str,
    x: Tensor,
    channels: int,
    size: int = 1,
    stride: int = 1,
    *,
    activation: Activation = tf.nn.relu6,
    gain: float = RECTIFIER_GAIN,
) -> Tensor:
    """A convolution, its batch norm and its activation."""
    x = convolve(w, name, x, channels, size, stride, gain=gain, bias=False)
    return activation(batch_norm(w, f"{name}.norm", x))


def depthwise_unit(
    w: Weights,
    name: str,
    x: Tensor,
    size: int = 3,
    stride: int = 1,
    *,
    dilation: int = 1,
    activation: Activation = tf.nn.relu6,
) -> Tensor:
    """A depthwise convolution, its batch norm and its activation."""
    # The raw operator, since tf.nn would dilate by shuffling the image into a batch.
    x = tf.raw_ops.DepthwiseConv2dNative(
        input=x,
        filter=w.get(f"{name}.weight", (size, size, x.shape[-1], 1), std=RECTIFIER_GAIN / size),
        strides=[1, stride, stride, 1],
        dilations=[1, dilation, dilation, 1],
        padding="SAME",
    )
    return activation(batch_norm(w, f"{name}.norm", x))


def global_average(x: Tensor) -> Tensor:
    return tf.nn.avg_pool2d(x, x.shape[1:3], 1, "VALID")


def layer_norm(w: Weights, name: str, x: Tensor, epsilon: float) -> Tensor:
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    scale, offset = (
        w.get(f"{name}.weight", x.shape[-1:], mean=1),
        w.get(f"{name}.bias", x.shape[-1:]),
    )
    return (x - mean) * tf.math.rsqrt(variance + epsilon) * scale + offset


def _swap_positions_and_heads(x: Tensor) -> Tensor:
    rank = len(x.shape)
    return tf.transpose(x, [*range(rank - 3), rank - 2, rank - 3, rank - 1])


def split_heads(x: Tensor, heads: int) -> Tensor:
    """From [..., position, width] to [..., head, position, width / heads]."""
    return _swap_positions_and_heads(tf.reshape(x, [*x.shape[:-1], heads, -1]))


def attend(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor, *, scaled: bool = True
) -> Tensor:
    """Attention over split heads, which it joins again. `bias` is added to the scores."""
    scores = tf.matmul(query, key, transpose_b=True)
    if scaled:
        scores *= query.shape[-1] ** -0.5
    context = _swap_positions_and_heads(tf.matmul(tf.nn.softmax(scores + bias), value))
    return tf.reshape(context, [*context.shape[:-2], -1])


def mask_bias(mask: Tensor, penalty: float = -10_000) -> Tensor:
    """From a mask of [..., key] to a bias for scores of [..., head, query, key]."""
    shaped = tf.reshape(mask, [*mask.shape[:-1], 1, 1, -1])
    return (1 - tf.cast(shaped, tf.float32)) * penalty


def causal_bias(queries: int, keys: int) -> Tensor:
    """Hides later positions. The queries are the last of the keys."""
    is_later = tf.range(keys) > tf.range(keys - queries, keys)[:, tf.newaxis]
    return tf.cast(is_later, tf.float32) * -10_000
