"""Operators that move or select values."""

import math

import numpy as np

from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.repairing import Repair, always


def _depth_to_space(node: Node) -> Value:
    (batch, _, height, width), block = node[0].shape, node.get("blocksize")
    if node.get("mode") == "CRD":
        moved = node[0].reshape(batch, -1, block, block, height, width).transpose(0, 1, 4, 2, 5, 3)
    else:
        moved = node[0].reshape(batch, block, block, -1, height, width).transpose(0, 3, 4, 1, 5, 2)
    return moved.reshape(batch, -1, height * block, width * block)


def _pad(node: Node) -> Value:
    x, mode, pads = node[0], node.get("mode", "constant"), node[1].array.reshape(2, -1).T
    axes = node[3].array.tolist() if node.optional(3) else range(x.rank)
    for axis, (before, after) in zip(axes, pads.tolist(), strict=True):
        kept = np.arange(max(-before, 0), x.shape[axis] - max(-after, 0))
        widths = max(before, 0), max(after, 0)
        if mode == "constant" and (before or after):
            indices = np.pad(kept, widths, constant_values=-1)
            is_kept = (indices >= 0).reshape(-1, *[1] * (x.rank - 1 - axis % x.rank))
            x = node.op.Where(is_kept, x.take(indices.clip(0), axis), node.optional(2) or 0)
        elif before or after:
            x = x.take(np.pad(kept, widths, mode), axis)
    return x


def _slice(node: Node) -> Value:
    x, starts, ends = node[0], node[1].array.tolist(), node[2].array.tolist()
    axes = node[3].array.tolist() if node.optional(3) else range(len(starts))
    steps = node[4].array.tolist() if node.optional(4) else [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        size = x.shape[axis]
        x = x.take(np.arange(size)[max(start, -size) : end : step], axis)
    return x


def _goes_back_in_part(node: Node) -> bool:
    """IREE reverses a whole axis correctly, and no less than that."""
    if not node.optional(4) or node[4].array.min(initial=0) >= 0:
        return False
    slices = zip(*(node[i].array.tolist() for i in (1, 2, 4)), strict=True)
    longest = max(node[0].shape)
    return any(s[2] < 0 and not (s[0] == s[2] == -1 and s[1] < -longest) for s in slices)


def _reverse_sequence(node: Node) -> Value:
    op, x, time_axis = node.op, node[0], node.get("time_axis", 0)
    later = [1] * (x.rank - 2)
    time = np.arange(x.shape[time_axis]).reshape(*([1, -1] if time_axis else [-1, 1]), *later)
    lengths = node[1].reshape(*([-1, 1] if time_axis else [1, -1]), *later)
    indices = op.Where(lengths > time, lengths - 1 - time, time)
    return op.GatherElements(x, op.Expand(indices, list(x.shape)), axis=time_axis)


def _compress(node: Node) -> Value:
    x = node[0].reshape(-1) if node.get("axis") is None else node[0]
    if node[1].is_constant:
        return x.take(np.flatnonzero(node[1].array), node.get("axis", 0))
    return x.take(node.op.Squeeze(node.op.NonZero(node[1]), [0]), node.get("axis", 0))


def _dropout(node: Node) -> list[Value]:
    is_training = node.optional(2) and node[2].array
    node.require(not is_training or not node[1].array, "it drops values at random")
    return [node[0], node.op.constant(np.ones(node[0].shape, bool))]


def _col_to_im(node: Node) -> Value:
    x, image, block = node[0], node[1].array.tolist(), node[2].array.tolist()
    rank, taps = len(image), math.prod(block)
    strides, dilations = (node.get(name, [1] * rank) for name in ("strides", "dilations"))
    pads = np.reshape(node.get("pads", [0] * 2 * rank), (2, rank)).T
    pixels = np.pad(np.arange(math.prod(image)).reshape(image), pads, constant_values=-1)
    extents = [(size - 1) * step + 1 for size, step in zip(block, dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(pixels, extents)
    targets = windows[tuple(np.s_[::step] for step in [*strides, *dilations])].reshape(-1, taps).T
    # For each pixel and each tap, the column that adds to it, or else a zero after the last.
    sources = np.full((math.prod(image) + 1, taps), targets.size)
    sources[targets, np.arange(taps)[:, None]] = np.arange(targets.size).reshape(targets.shape)
    columns = node.op.Pad(x.reshape(x.shape[0], -1, targets.size), [0, 0, 0, 0, 0, 1])
    sums = node.op.ReduceSum(columns.take(sources[:-1], 2), axes=[3], keepdims=0)
    return sums.reshape(x.shape[0], -1, *image)


REPAIRS = {
    "Col2Im": Repair(_col_to_im),
    "Compress": Repair(_compress),
    "DepthToSpace": Repair(_depth_to_space, lambda node: node.get("mode") == "CRD"),
    "Dropout": Repair(_dropout),
    "Pad": Repair(_pad, lambda node: node.get("mode") == "wrap"),
    "ReverseSequence": Repair(_reverse_sequence, always),
    "Slice": Repair(_slice, _goes_back_in_part),
    "ai.onnx.ml.ArrayFeatureExtractor": Repair(
        lambda node: (node[0] if node[0].rank > 1 else node[0].reshape(1, -1)).take(
            node[1].reshape(-1), -1
        )
    ),
}
