"""ONNX Runtime's attention operators. Heads have the shape (batch, head, position, size)."""

import itertools

import numpy as np

from iree_bench.formats.onnx.operators import MICROSOFT
from iree_bench.formats.onnx.repairs import quantized
from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.onnx.repairs.control_flow import stack
from iree_bench.formats.repairing import Repair

_SHARED_PAST = "its past and its present share a buffer"


def _heads(x: Value, count: int) -> Value:
    return x if x.rank == 4 else x.reshape(*x.shape[:2], count, -1).transpose(0, 2, 1, 3)


def _joined(heads: Value) -> Value:
    return heads.transpose(0, 2, 1, 3).reshape(heads.shape[0], heads.shape[2], -1)


def _visible_keys(node: Node, mask: Value, batch: int, keys: int) -> Value:
    """From a mask, or from each row's length and perhaps its start."""
    if mask.rank > 1:
        node.require(mask.rank < 4, "its mask has four dimensions")
        return mask.reshape(mask.shape[0], 1, -1, keys) > 0
    node.require(mask.shape[0] in (batch, 2 * batch), "its mask holds more than lengths and starts")
    bounds, positions = mask.reshape(-1, batch, 1, 1, 1), np.arange(keys)
    visible = bounds.at(0) > positions
    return node.op.And(visible, bounds.at(1) < positions + 1) if bounds.shape[0] > 1 else visible


def _attend(
    node: Node, query: Value, key: Value, value: Value, mask: Value | None, bias: Value | None
) -> Value:
    op, (batch, _, queries, size), keys = node.op, query.shape, key.shape[2]
    scores = query @ key.transpose(0, 1, 3, 2) * (node.get("scale") or size**-0.5)
    scores = scores + bias if bias else scores
    if mask:
        hidden = op.constant(node.get("mask_filter_value", -10000), scores.dtype)
        scores += op.Where(_visible_keys(node, mask, batch, keys), 0, hidden)
    if node.get("unidirectional"):
        scores = op.Where(np.tri(queries, keys, keys - queries, bool), scores, -np.inf)
    return _joined(op.Softmax(scores) @ value)


def _self_attention(
    node: Node, packed: Value, mask: Value | None, past: Value | None, bias: Value | None
) -> list[Value]:
    node.require(not node.get("do_rotary"), "it has a rotary embedding")
    node.require(not node.get("past_present_share_buffer"), _SHARED_PAST)
    ends = [0, *itertools.accumulate(node.get("qkv_hidden_sizes", [packed.shape[2] // 3] * 3))]
    query, key, value = (
        _heads(packed.slice(2, *part), node.get("num_heads")) for part in itertools.pairwise(ends)
    )
    if past:
        key, value = (node.op.Concat(past.at(i), x, axis=2) for i, x in enumerate([key, value]))
    present = [stack([key, value], 0)] if key.shape == value.shape else []
    return [_attend(node, query, key, value, mask, bias), *present]


def _attention(node: Node) -> list[Value]:
    packed = node[0] @ node[1]
    packed = packed + node[2] if node.optional(2) else packed
    return _self_attention(node, packed, *map(node.optional, (3, 4, 5)))


def _quantized_attention(node: Node) -> list[Value]:
    sums = quantized.integer_product(node[0], node.optional(6), node[1], node.optional(7))
    packed = sums.cast(node[2].dtype) * (node[3] * node[4]) + node[2]
    return _self_attention(node, packed, node.optional(5), node.optional(8), None)


def _multi_head_attention(node: Node) -> list[Value]:
    parts = [node[0], node[1], node[2]]
    node.require(parts[0].rank == 3 and parts[1].rank in (3, 4), "its inputs are packed")
    node.require(not node.optional(8), _SHARED_PAST)
    if bias := node.optional(3):
        node.require(parts[1].rank == 3, "it has a bias for keys that are split into heads")
        ends = itertools.pairwise([0, *itertools.accumulate(x.shape[2] for x in parts)])
        parts = [x + bias.slice(0, *part) for x, part in zip(parts, ends, strict=True)]
    query, key, value = (_heads(x, node.get("num_heads")) for x in parts)
    if node.optional(6):
        key, value = node.op.Concat(node[6], key, axis=2), node.op.Concat(node[7], value, axis=2)
    return [_attend(node, query, key, value, node.optional(4), node.optional(5)), key, value]


def _rotated(heads: Value, cosines: Value, sines: Value, *, interleaved: bool) -> Value:
    """The angles have the shape (batch, position, pair)."""
    op, pairs, size = heads.builder, cosines.shape[2], heads.shape[3]
    cosines, sines = op.Unsqueeze(cosines, [1]), op.Unsqueeze(sines, [1])
    axis, halves = (4, (pairs, 2)) if interleaved else (3, (2, pairs))
    turned = heads.slice(3, 0, 2 * pairs).reshape(*heads.shape[:3], *halves)
    x, y = turned.at(0, axis), turned.at(1, axis)
    turned = stack([x * cosines - y * sines, x * sines + y * cosines], axis)
    turned = turned.reshape(*heads.shape[:3], -1)
    return (
        op.Concat(turned, heads.slice(3, 2 * pairs, size), axis=3) if 2 * pairs < size else turned
    )


def _rotary_embedding(node: Node) -> Value:
    x, positions = node[0], node[1]
    node.require(node.get("scale", 1) == 1, "it has a scale")
    node.require(not node.get("is_packed_batching"), "its batch is packed")
    heads = _heads(x, node.get("num_heads") or x.shape[2] // (2 * node[2].shape[1]) or 1)
    if positions.rank < 2:  # It is the first position.
        positions = positions.reshape(1, 1) + np.arange(heads.shape[2])
    pairs = (node.get("rotary_embedding_dim") or heads.shape[3]) // 2
    angles = (table.take(positions, 0).slice(2, 0, pairs) for table in (node[2], node[3]))
    turned = _rotated(heads, *angles, interleaved=node.get("interleaved"))
    return turned if x.rank == 4 else _joined(turned)


REPAIRS = {
    f"{MICROSOFT}.Attention": Repair(_attention),
    f"{MICROSOFT}.MultiHeadAttention": Repair(_multi_head_attention),
    f"{MICROSOFT}.QAttention": Repair(_quantized_attention),
    f"{MICROSOFT}.RotaryEmbedding": Repair(_rotary_embedding),
}
