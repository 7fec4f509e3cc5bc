"""NonMaxSuppression. IREE's own takes one class of one image, and no threshold on the score."""

import numpy as np

from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.repairing import MAX_UNROLLED, Repair


def _of_one_class(node: Node) -> Value:
    """Boxes under the threshold come last, so they suppress none above it."""
    op, scores, threshold = node.op, node[1], node[4]
    rows = op.NonMaxSuppression(node[0], scores, node[2], node.optional(3), **node.attributes)
    chosen = scores.reshape(-1).take(rows.take([2], 1).reshape(-1), 0)
    return op.Slice(rows, [0], op.ReduceSum((chosen > threshold).cast(np.int64)), [0])


def _unrolled(node: Node) -> Value:
    """Chooses one box in each step, for all images and classes at once."""
    op, scores, (batch, classes, count) = node.op, node[1], node[1].shape
    steps = min(node[2].array.item(), count)
    node.require(0 < steps <= MAX_UNROLLED, f"it chooses no boxes, or more than {MAX_UNROLLED:,}")
    first, second = node[0].reshape(batch, 1, count, 4).split(3, 2)
    if node.get("center_point_box"):
        first, second = first - second / 2, first + second / 2
    low, high = op.Min(first, second), op.Max(first, second)

    def area(lower: Value, upper: Value) -> Value:
        sides = op.Relu(upper - lower)
        return sides.at(0, 3) * sides.at(1, 3)

    lowest = op.constant(-np.inf, scores.dtype)
    scores = op.Where(scores > (node.optional(4) or lowest), scores, lowest)
    choices, best_scores = [], []
    for _ in range(steps):
        choices.append(op.ArgMax(scores, axis=2))
        best_scores.append(op.ReduceMax(scores, axes=[2]))
        is_chosen = op.Equal(choices[-1], np.arange(count))
        own_low, own_high = (
            op.ReduceSum(op.Where(op.Unsqueeze(is_chosen, [3]), corner, 0), axes=[2])
            for corner in (low, high)
        )
        shared = area(op.Max(low, own_low), op.Min(high, own_high))
        overlap = shared / (area(low, high) + area(own_low, own_high) - shared)
        scores = op.Where(op.Or(is_chosen, overlap > (node.optional(3) or 0)), lowest, scores)
    places = np.indices((batch, classes, steps))[:2].reshape(2, -1).T
    rows = op.Concat(places, op.Concat(*choices, axis=2).reshape(-1, 1), axis=1)
    found = op.NonZero(op.Concat(*best_scores, axis=2).reshape(-1) > lowest)
    return rows.take(op.Squeeze(found, [0]), 0)


def _has_one_class(node: Node) -> bool:
    return node[1].shape[:2] == (1, 1)


REPAIRS = {
    "NonMaxSuppression": Repair(
        lambda node: _of_one_class(node) if _has_one_class(node) else _unrolled(node),
        lambda node: node.optional(4) or not _has_one_class(node),
    ),
}
