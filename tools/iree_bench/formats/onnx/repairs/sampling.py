"""Resize and GridSample, as weighted sums of gathered values."""

import functools
import itertools
import math
import operator
from typing import Any

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.repairing import Repair, always

_ROUNDINGS = {
    "ceil": np.ceil,
    "floor": np.floor,
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
}


def _cubic_near(distance: Any, a: float) -> Any:
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1


def _cubic_far(distance: Any, a: float) -> Any:
    return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a


def _given(node: Node, position: int) -> list[Any]:
    """Before opset 13, an input that isn't used is an empty tensor."""
    value = node.optional(position)
    return list(value.array) if value and value.shape != (0,) else []


def _scales_and_sizes(node: Node, sizes: list[int]) -> tuple[list[float], list[int]]:
    if scales := _given(node, 2):
        return [*map(float, scales)], [
            int(np.float32(n) * s) for n, s in zip(sizes, scales, strict=True)
        ]
    wanted = [*map(int, _given(node, 3))]
    scales = [new / old for new, old in zip(wanted, sizes, strict=True)]
    if (policy := node.get("keep_aspect_ratio_policy", "stretch")) == "stretch":
        return scales, wanted
    scale = min(scales) if policy == "not_larger" else max(scales)
    return [scale] * len(sizes), [int(size * scale + 0.5) for size in sizes]


def _coordinates(mode: str, size: int, new_size: int, scale: float, roi: list[float]) -> Array:
    """Where each of the output's indices lies in the input."""
    index, spread = np.arange(new_size, dtype=np.float64), max(new_size - 1, 1)
    centres = (index + 0.5) / scale - 0.5
    start, end = roi or (0, 1)
    fractions = index / spread if new_size > 1 else index + 0.5
    modes = {
        "align_corners": index * (size - 1) / spread,
        "asymmetric": index / scale,
        "half_pixel": centres,
        "half_pixel_symmetric": centres + size / 2 * (1 - new_size / (scale * size)),
        "pytorch_half_pixel": centres * (new_size > 1),
        "tf_crop_and_resize": (start + fractions * (end - start)) * (size - 1),
        "tf_half_pixel_for_nn": centres + 0.5,
    }
    # Rounding errors must not move a coordinate off a tie between two neighbours.
    return np.asarray(modes[mode].round(5))


def _taps(node: Node, coordinates: Array, size: int, scale: float) -> tuple[Array, Array]:
    """For each coordinate, the indices that it reads and their weights."""
    is_cubic = node.get("mode") == "cubic"
    narrowing = min(scale, 1) if node.get("antialias") else 1
    reach = math.ceil((1 + is_cubic) / narrowing)
    indices = np.floor(coordinates)[:, None] + np.arange(1 - reach, reach + 1)
    distance, a = (
        np.abs(indices - coordinates[:, None]) * narrowing,
        node.get("cubic_coeff_a", -0.75),
    )
    cubic = np.where(
        distance <= 1, _cubic_near(distance, a), _cubic_far(distance, a) * (distance < 2)
    )
    weights = cubic if is_cubic else np.maximum(1 - distance, 0)
    if node.get("exclude_outside"):
        weights = weights * ((indices >= 0) & (indices < size))
    totals = weights.sum(1, keepdims=True)
    return indices.clip(0, size - 1).astype(np.int64), weights / np.where(totals, totals, 1)


def _resize(node: Node) -> Value:
    op, x, is_nearest = node.op, node[0], node.get("mode", "nearest") == "nearest"
    node.require(is_nearest or x.dtype.kind == "f", "it interpolates integers")
    axes = [axis % x.rank for axis in node.get("axes", range(x.rank))]
    scales, new_sizes = _scales_and_sizes(node, [x.shape[axis] for axis in axes])
    mode = node.get("coordinate_transformation_mode", "half_pixel")
    roi = _given(node, 1) if mode == "tf_crop_and_resize" else []
    is_inside = np.array(True)
    for i, axis in enumerate(axes):
        size, later = x.shape[axis], [1] * (x.rank - axis - 1)
        coordinates = _coordinates(mode, size, new_sizes[i], scales[i], roi[i :: len(axes)])
        if np.array_equal(coordinates, np.arange(size)):
            continue
        is_inside = is_inside & ((coordinates >= 0) & (coordinates <= size - 1)).reshape(-1, *later)
        if is_nearest:
            nearest = _ROUNDINGS[node.get("nearest_mode", "round_prefer_floor")](coordinates)  # type: ignore[operator]
            x = x.take(nearest.clip(0, size - 1).astype(np.int64), axis)
        else:
            indices, weights = _taps(node, coordinates, size, scales[i])
            terms = x.take(indices, axis) * weights.reshape(*weights.shape, *later)
            x = op.ReduceSum(terms, axes=[axis + 1], keepdims=0)
    return op.Where(is_inside, x, node.get("extrapolation_value", 0)) if roi else x


def _reflected(x: Value, low: float, high: float) -> Value:
    op, period = x.builder, 2 * (high - low)
    if not period:
        return x * 0
    offset = op.Abs(x - low)
    offset -= op.Floor(offset / period) * period
    return op.Min(offset, period - offset) + low


def _grid_taps(node: Node, position: Value, size: int) -> list[tuple[Value, Value]]:
    """Along one axis: each index that a point of the grid reads, and its weight."""
    op, mode, padding = node.op, node.get("mode", "linear"), node.get("padding_mode", "zeros")
    margin = 0 if node.get("align_corners") else 0.5
    x = (position + 1) * ((size - 1) / 2 + margin) - margin
    floor = op.Floor(x)
    rest = x - floor
    if mode == "nearest":
        taps = [(op.Round(x), rest * 0 + 1)]
    elif mode.endswith("linear"):
        taps = [(floor, 1 - rest), (floor + 1, rest)]
    else:
        near = [(floor, _cubic_near(rest, -0.75)), (floor + 1, _cubic_near(1 - rest, -0.75))]
        far = [(floor - 1, _cubic_far(rest + 1, -0.75)), (floor + 2, _cubic_far(2 - rest, -0.75))]
        taps = near + far
    bounded = []
    for index, weight in taps:
        folded = _reflected(index, -margin, size - 1 + margin) if padding == "reflection" else index
        inside = op.Min(op.Max(folded, 0), size - 1)
        masked = op.Where(op.Equal(inside, index), weight, 0) if padding == "zeros" else weight
        bounded.append((inside.cast(np.int64), masked))
    return bounded


def _grid_sample(node: Node) -> Value:
    op, x, grid = node.op, node[0], node[1]
    (batch, channels, *sizes), points = x.shape, math.prod(grid.shape[1:-1])
    positions = grid.reshape(batch, 1, points, len(sizes))
    # The grid has the last axis first.
    by_axis = [
        _grid_taps(node, positions.at(len(sizes) - 1 - axis, 3), size)
        for axis, size in enumerate(sizes)
    ]
    flat, terms = x.reshape(batch, channels, -1), []
    for corner in itertools.product(*by_axis):
        offsets = (index * math.prod(sizes[axis + 1 :]) for axis, (index, _) in enumerate(corner))
        index = op.Expand(functools.reduce(operator.add, offsets), [batch, channels, points])
        weight = functools.reduce(operator.mul, (weight for _, weight in corner))
        terms.append(op.GatherElements(flat, index, axis=2) * weight.cast(x.dtype))
    return op.Sum(*terms).reshape(batch, channels, *grid.shape[1:-1])


REPAIRS = {
    "GridSample": Repair(_grid_sample, always),
    "Resize": Repair(_resize),
}
