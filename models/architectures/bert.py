"""BERT in three sizes, with the names of Hugging Face's checkpoints."""

import dataclasses

import tensorflow as tf

from architectures.layers import attend, dense, layer_norm, mask_bias, split_heads
from architectures.weights import Tensor, Weights

VOCABULARY = 30_522
POSITIONS = 512
_EPSILON = 1e-12


@dataclasses.dataclass(frozen=True)
class _Size:
    layers: int
    width: int
    heads: int


_MINILM = _Size(layers=12, width=384, heads=12)
_BASE = _Size(layers=12, width=768, heads=12)
_LARGE = _Size(layers=24, width=1024, heads=16)


def _table(w: Weights, kind: str, rows: int, size: _Size) -> Tensor:
    return w.get(f"embeddings.{kind}_embeddings.weight", (rows, size.width))


def _add_and_norm(w: Weights, name: str, x: Tensor, branch: Tensor) -> Tensor:
    # At full gain, seeded attention soon averages all the tokens into one.
    y = dense(w, f"{name}.output.dense", branch, x.shape[-1], gain=0.5)
    return layer_norm(w, f"{name}.output.LayerNorm", x + y, _EPSILON)


def _encode(w: Weights, size: _Size, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
    x = tf.gather(_table(w, "word", VOCABULARY, size), ids)
    x += _table(w, "position", POSITIONS, size)[: ids.shape[1]]
    x += tf.gather(_table(w, "token_type", 2, size), segments)
    x, bias = layer_norm(w, "embeddings.LayerNorm", x, _EPSILON), mask_bias(mask)
    for i in range(size.layers):
        name = f"encoder.layer.{i}"
        query, key, value = (
            split_heads(dense(w, f"{name}.attention.self.{part}", x, size.width), size.heads)
            for part in ("query", "key", "value")
        )
        x = _add_and_norm(w, f"{name}.attention", x, attend(query, key, value, bias))
        wide = tf.nn.gelu(dense(w, f"{name}.intermediate.dense", x, 4 * size.width))
        x = _add_and_norm(w, name, x, wide)
    return x


def _with_pooled(w: Weights, states: Tensor) -> list[Tensor]:
    return [states, tf.tanh(dense(w, "pooler.dense", states[:, 0], states.shape[-1]))]


def minilm_l12(w: Weights, ids: Tensor, mask: Tensor, segments: Tensor) -> list[Tensor]:
    return _with_pooled(w, _encode(w, _MINILM, ids, mask, segments))


def bert_masked_lm(w: Weights, ids: Tensor, mask: Tensor) -> list[Tensor]:
    x = _encode(w, _BASE, ids, mask, tf.zeros_like(ids))
    x = tf.nn.gelu(dense(w, "cls.predictions.transform.dense", x, _BASE.width))
    x = layer_norm(w, "cls.predictions.transform.LayerNorm", x, _EPSILON)
    logits = tf.matmul(x, _table(w, "word", VOCABULARY, _BASE), transpose_b=True)
    return [logits + w.get("cls.predictions.bias", (VOCABULARY,))]


def bert_large(w: Weights, ids: Tensor, mask: Tensor) -> list[Tensor]:
    return _with_pooled(w, _encode(w, _LARGE, ids, mask, tf.zeros_like(ids)))


def bert_large_squad(w: Weights, ids: Tensor, mask: Tensor, segments: Tensor) -> list[Tensor]:
    """Each token's logits for starting and for ending the answer."""
    logits = dense(w, "qa_outputs", _encode(w, _LARGE, ids, mask, segments), 2)
    return [logits[..., 0], logits[..., 1]]
