"""T5, with the names of Hugging Face's checkpoints."""

import dataclasses

import numpy as np
import tensorflow as tf

from architectures.layers import attend, causal_bias, dense, split_heads
from architectures.weights import Tensor, Weights
from iree_bench.base.arrays import Array

_VOCABULARY = 32_128
_BUCKETS, _FARTHEST = 32, 128


@dataclasses.dataclass(frozen=True)
class Size:
    layers: int
    width: int
    heads: int


def _rms_norm(w: Weights, name: str, x: Tensor) -> Tensor:
    scale = w.get(f"{name}layer_norm.weight", x.shape[-1:], mean=1)
    return x * tf.math.rsqrt(tf.reduce_mean(x * x, -1, keepdims=True) + 1e-6) * scale


def _buckets(length: int, *, causal: bool) -> Array:
    """For each query and key: near distances have a bucket each, and far ones share theirs."""
    ahead = np.arange(length) - np.arange(length)[:, np.newaxis]
    count = _BUCKETS if causal else _BUCKETS // 2
    distance, near = np.maximum(-ahead, 0) if causal else np.abs(ahead), count // 2
    far = near + np.log2(np.maximum(distance, near) / near) / np.log2(_FARTHEST / near) * near
    buckets = np.where(distance < near, distance, np.minimum(far.astype(int), count - 1))
    return np.asarray(buckets if causal else buckets + count * (ahead > 0), np.int32)


def _attention(
    w: Weights, name: str, size: Size, x: Tensor, memory: Tensor, bias: Tensor
) -> Tensor:
    # T5 doesn't scale its scores, so seeded queries must be that much smaller.
    parts = [("q", x, (size.heads / size.width) ** 0.5), ("k", memory, 1), ("v", memory, 1)]
    query, key, value = (
        split_heads(dense(w, f"{name}.{part}", y, size.width, gain=gain, bias=False), size.heads)
        for part, y, gain in parts
    )
    context = attend(query, key, value, bias, scaled=False)
    return dense(w, f"{name}.o", context, size.width, bias=False)


def _stack(w: Weights, name: str, size: Size, ids: Tensor, encoded: Tensor | None) -> Tensor:
    """The encoder or, given its output, the decoder."""
    is_decoder, length = encoded is not None, ids.shape[1]
    table = f"{name}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
    bias = tf.gather(
        w.get(table, (_BUCKETS, size.heads), std=1), _buckets(length, causal=is_decoder)
    )
    bias = tf.transpose(bias, [2, 0, 1]) + (causal_bias(length, length) if is_decoder else 0)
    x = tf.gather(w.get("shared.weight", (_VOCABULARY, size.width), std=1), ids)
    for i in range(size.layers):
        block = f"{name}.block.{i}.layer"
        y = _rms_norm(w, f"{block}.0.", x)
        x += _attention(w, f"{block}.0.SelfAttention", size, y, y, bias)
        if is_decoder:
            y = _rms_norm(w, f"{block}.1.", x)
            x += _attention(w, f"{block}.1.EncDecAttention", size, y, encoded, 0.0)
        last = f"{block}.{1 + is_decoder}."
        y = dense(w, f"{last}DenseReluDense.wi", _rms_norm(w, last, x), 4 * size.width, bias=False)
        x += dense(w, f"{last}DenseReluDense.wo", tf.nn.relu(y), size.width, bias=False)
    return _rms_norm(w, f"{name}.final_", x)


def t5(w: Weights, size: Size, ids: Tensor, decoder_ids: Tensor) -> list[Tensor]:
    """The decoder's last hidden states."""
    return [_stack(w, "decoder", size, decoder_ids, _stack(w, "encoder", size, ids, None))]


def t5_large(w: Weights, ids: Tensor, decoder_ids: Tensor) -> list[Tensor]:
    return t5(w, Size(layers=24, width=1024, heads=16), ids, decoder_ids)
