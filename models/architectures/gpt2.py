"""The smallest GPT-2, with the names of Hugging Face's checkpoint."""

import tensorflow as tf

from architectures.layers import attend, causal_bias, layer_norm, mask_bias, split_heads
from architectures.weights import Tensor, Weights

_LAYERS, _WIDTH, _HEADS = 12, 768, 12
_VOCABULARY, _POSITIONS = 50_257, 1024
_EPSILON = 1e-5


def _dense(w: Weights, name: str, x: Tensor, width: int) -> Tensor:
    """This checkpoint alone stores its matrices with the input's axis first."""
    kernel = w.get(f"{name}.weight", (x.shape[-1], width))
    return tf.matmul(x, kernel) + w.get(f"{name}.bias", (width,))


def _decode(w: Weights, ids: Tensor, bias: Tensor, cache: Tensor | None) -> list[Tensor]:
    """The next token's logits, and the cache: [layer, key or value, batch, head, token, width]."""
    start = 0 if cache is None else cache.shape[-2]
    end = start + ids.shape[1]
    words = w.get("wte.weight", (_VOCABULARY, _WIDTH))
    x = tf.gather(words, ids) + w.get("wpe.weight", (_POSITIONS, _WIDTH))[start:end]
    bias += causal_bias(ids.shape[1], end)
    new_cache = []
    for i in range(_LAYERS):
        y = _dense(w, f"h.{i}.attn.c_attn", layer_norm(w, f"h.{i}.ln_1", x, _EPSILON), 3 * _WIDTH)
        query, key, value = (split_heads(part, _HEADS) for part in tf.split(y, 3, -1))
        if cache is not None:
            key, value = tf.concat([cache[i, 0], key], -2), tf.concat([cache[i, 1], value], -2)
        new_cache.append(tf.stack([key, value]))
        x += _dense(w, f"h.{i}.attn.c_proj", attend(query, key, value, bias), _WIDTH)
        y = _dense(w, f"h.{i}.mlp.c_fc", layer_norm(w, f"h.{i}.ln_2", x, _EPSILON), 4 * _WIDTH)
        x += _dense(w, f"h.{i}.mlp.c_proj", tf.nn.gelu(y, approximate=True), _WIDTH)
    last = layer_norm(w, "ln_f", x[:, -1], _EPSILON)
    return [tf.matmul(last, words, transpose_b=True), tf.stack(new_cache)]


def gpt2_prompt(w: Weights, ids: Tensor, mask: Tensor) -> list[Tensor]:
    return _decode(w, ids, mask_bias(mask), None)


def gpt2_next_token(w: Weights, ids: Tensor, cache: Tensor) -> list[Tensor]:
    return _decode(w, ids, 0.0, cache)
