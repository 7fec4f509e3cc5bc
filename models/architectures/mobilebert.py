"""MobileBERT with a SQuAD head."""

import tensorflow as tf

from architectures.bert import POSITIONS, VOCABULARY
from architectures.layers import attend, dense, mask_bias, split_heads
from architectures.weights import Tensor, Weights

_LAYERS, _HEADS, _FEED_FORWARDS = 24, 4, 4
_NARROW, _WIDE = 128, 512
# With BERT's -10,000, int8 would have no steps left for the scores themselves.
_MASK_PENALTY = -16


def _no_norm(w: Weights, name: str, x: Tensor, variance: float = 1) -> Tensor:
    """It normalizes nothing, so a seeded scale must undo the `variance` that `x` will have."""
    scale = w.get(f"{name}.scale", x.shape[-1:], mean=variance**-0.5, std=0.05)
    return x * scale + w.get(f"{name}.offset", x.shape[-1:])


def _bottleneck(w: Weights, name: str, x: Tensor) -> Tensor:
    return _no_norm(w, name, dense(w, name, x, _NARROW))


def _layer(w: Weights, name: str, wide: Tensor, bias: Tensor) -> Tensor:
    x, shared = _bottleneck(w, f"{name}.input", wide), _bottleneck(w, f"{name}.shared", wide)
    query = split_heads(dense(w, f"{name}.query", shared, _NARROW, gain=2), _HEADS)
    key = split_heads(dense(w, f"{name}.key", shared, _NARROW), _HEADS)
    value = split_heads(dense(w, f"{name}.value", wide, _NARROW), _HEADS)
    context = dense(w, f"{name}.context", attend(query, key, value, bias), _NARROW)
    x = _no_norm(w, f"{name}.context", x + context, 1.3)
    for i in range(_FEED_FORWARDS):
        y = tf.nn.relu(dense(w, f"{name}.up{i}", x, _WIDE))
        y = dense(w, f"{name}.down{i}", y, _NARROW, gain=0.5**0.5)
        x = _no_norm(w, f"{name}.down{i}", x + y, 1.25)
    return _no_norm(w, name, wide + dense(w, f"{name}.output", x, _WIDE, gain=0.4), 1.16)


def mobilebert(w: Weights, ids: Tensor, mask: Tensor, segments: Tensor) -> list[Tensor]:
    """Each token's logits for starting and for ending the answer, in a batch of one."""
    ids, mask, segments = (tf.reshape(each, [-1]) for each in (ids, mask, segments))
    words = tf.gather(w.get("words", (VOCABULARY, _NARROW), std=1), ids)
    after, before = tf.pad(words[1:], [[0, 1], [0, 0]]), tf.pad(words[:-1], [[1, 0], [0, 0]])
    x = dense(w, "trigrams", tf.concat([after, words, before], 1), _WIDE)
    x += w.get("positions", (POSITIONS, _WIDE), std=0.5)[: ids.shape[0]]
    x += tf.gather(w.get("segments", (2, _WIDE), std=0.5), segments)
    x, bias = _no_norm(w, "embeddings", x, 1.5), mask_bias(mask, _MASK_PENALTY)
    for i in range(_LAYERS):
        x = _layer(w, f"layer{i}", x, bias)
    logits = tf.transpose(dense(w, "logits", x, 2))
    return [logits[:1], logits[1:]]
