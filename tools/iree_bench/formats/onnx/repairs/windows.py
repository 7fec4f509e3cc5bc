"""Pools and convolutions."""

import dataclasses
import functools
import math

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.repairing import Repair


@dataclasses.dataclass(frozen=True)
class _Axis:
    """How an operator's windows lie along one axis."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    count: int

    @property
    def taps(self) -> Array:
        """The input's index for each place of each window."""
        starts = np.arange(self.count)[:, None] * self.stride - self.before
        return starts + np.arange(self.kernel) * self.dilation


def _axes(node: Node, weights: tuple[int, ...] = ()) -> list[_Axis]:
    sizes, padding = node[0].shape[2:], node.get("auto_pad", "NOTSET")
    rank, axes = len(sizes), []
    for i, size in enumerate(sizes):
        kernel = (node.get("kernel_shape") or weights[2:])[i]
        stride, dilation = (node.get(name, [1] * rank)[i] for name in ("strides", "dilations"))
        before, after = node.get("pads", [0] * 2 * rank)[i::rank]
        extent = (kernel - 1) * dilation + 1
        if padding.startswith("SAME"):
            total = max((math.ceil(size / stride) - 1) * stride + extent - size, 0)
            before = (total + (padding == "SAME_LOWER")) // 2
            after = total - before
        rounded = math.ceil if node.get("ceil_mode") else math.floor
        count = rounded((size + before + after - extent) / stride) + 1
        if node.get("ceil_mode") and (count - 1) * stride >= size + before:
            count -= 1  # No window may start in the padding at the end.
        axes.append(_Axis(size, kernel, stride, dilation, before, after, count))
    return axes


def _overhangs(node: Node) -> bool:
    """Whether ceil mode lets a window reach past the padding."""
    axes = _axes(node) if node.get("ceil_mode") else []
    return any(axis.taps.max() >= axis.size + axis.after for axis in axes)


def _drops_a_window(node: Node) -> bool:
    """Whether ceil mode would give one more window, but for its starting past the input."""
    axes = _axes(node) if node.get("ceil_mode") else []
    return any(axis.taps.max() + 1 < axis.size + axis.after for axis in axes)


def _only_samples(node: Node) -> bool:
    """Given such a pool, IREE computes only the sampled values of its input, for every reader."""
    return bool(max(node.get("kernel_shape")) == 1 and max(node.get("strides") or [1]) > 1)


def _is_wrong_pool(node: Node) -> bool:
    return _only_samples(node) or _drops_a_window(node)


def _pooled(op_type: str, x: Value, axes: list[_Axis], fill: float) -> Value:
    """Pools whole windows only, of a tensor that is padded so that they all are."""
    befores = [0, 0, *(axis.before for axis in axes)]
    afters = [0, 0, *(max(int(axis.taps.max()) + 1 - axis.size, 0) for axis in axes)]
    op, padded = x.builder, x.builder.Pad(x, befores + afters, fill)
    ends = [int(axis.taps.max()) + 1 + axis.before for axis in axes]
    bounds = [0] * len(axes), ends, list(range(2, x.rank))
    kernel, strides = [axis.kernel for axis in axes], [axis.stride for axis in axes]
    if max(kernel) == 1:
        return op.Slice(padded, *bounds, strides)
    dilations = [axis.dilation for axis in axes]
    return op.emit(
        op_type,
        [op.Slice(padded, *bounds)],
        kernel_shape=kernel,
        strides=strides,
        dilations=dilations if max(dilations) > 1 else None,
    )[0]


def _windows(x: Value, number: int, axis: _Axis) -> Value:
    """In place of the axis with this number, one for the windows and one for the places in each."""
    is_inside = (axis.taps >= 0) & (axis.taps < axis.size)
    mask = is_inside.reshape(*is_inside.shape, *[1] * (x.rank - number - 1))
    return x.take(axis.taps.clip(0, axis.size - 1), number) * mask


def convolved(node: Node, x: Value, weights: Value) -> Value:
    """The node's convolution as a product of matrices, which IREE has for integers too."""
    axes, groups, batch = _axes(node, weights.shape), node.get("group", 1), x.shape[0]
    for number, axis in reversed([*enumerate(axes, 2)]):
        x = _windows(x, number, axis)
    depth, counts = math.prod(weights.shape[1:]), [axis.count for axis in axes]
    columns = x.transpose(0, 1, *range(3, x.rank, 2), *range(2, x.rank, 2))
    product = weights.reshape(groups, -1, depth) @ columns.reshape(batch, groups, depth, -1)
    return product.reshape(batch, -1, *counts)


def _window_sums(x: Value, axes: list[_Axis]) -> Value:
    if max(axis.dilation for axis in axes) == 1:
        return _pooled("AveragePool", x, axes, 0) * math.prod(axis.kernel for axis in axes)
    # AveragePool has had dilations only since opset 19.
    for number, axis in enumerate(axes, 2):
        x = x.builder.ReduceSum(_windows(x, number, axis), axes=[number + 1], keepdims=0)
    return x


def _average_pool(node: Node) -> Value:
    axes, counted = _axes(node), []
    for axis in axes:
        before, after = (axis.before, axis.after) if node.get("count_include_pad") else (0, 0)
        counted.append(((axis.taps >= -before) & (axis.taps < axis.size + after)).sum(1))
    return node.op.Div(_window_sums(node[0], axes), functools.reduce(np.multiply.outer, counted))


def _lp_pool(node: Node) -> Value:
    op, power = node.op, node.get("p", 2)
    return op.Pow(_window_sums(op.Pow(op.Abs(node[0]), float(power)), _axes(node)), 1 / power)


def _max_pool(node: Node) -> Value:
    x = node[0].cast(np.float32) if node[0].dtype.kind in "iu" else node[0]
    return _pooled("MaxPool", x, _axes(node), -np.inf).cast(node[0].dtype)


def _conv_transpose(node: Node) -> Value:
    """One group at a time, without padding, and then cropped."""
    op, x, weights, bias = node.op, node[0], node[1], node.optional(2)
    rank, groups, padding = x.rank - 2, node.get("group", 1), node.get("auto_pad", "NOTSET")
    strides, dilations = (node.get(name, [1] * rank) for name in ("strides", "dilations"))
    pairs = zip(x.split(1, groups), weights.split(0, groups), strict=True)
    parts = [op.ConvTranspose(*pair, strides=strides, dilations=dilations) for pair in pairs]
    y = op.Concat(*parts, axis=1)
    extra = node.get("output_padding", [0] * rank)
    for i, whole in enumerate(y.shape[2:]):
        before, after = node.get("pads", [0] * 2 * rank)[i::rank]
        size = whole + extra[i] - before - after
        if node.get("output_shape") or padding.startswith("SAME"):
            asked = node.get("output_shape")
            size = asked[i - rank] if asked else x.shape[i + 2] * strides[i]
            before = (max(whole + extra[i] - size, 0) + (padding != "SAME_UPPER")) // 2
        if (missing := before + size - whole) > 0:
            y = op.Pad(y, [0] * y.rank + [missing * (axis == i + 2) for axis in range(y.rank)])
        y = y.slice(i + 2, before, before + size)
    return y + bias.reshape(-1, *[1] * rank) if bias else y


REPAIRS = {
    "AveragePool": Repair(
        _average_pool,
        lambda node: (node.get("count_include_pad") and _overhangs(node)) or _is_wrong_pool(node),
    ),
    "ConvTranspose": Repair(_conv_transpose),
    "LpPool": Repair(_lp_pool, lambda node: _overhangs(node) or _is_wrong_pool(node)),
    "MaxPool": Repair(_max_pool, lambda node: node[0].dtype.kind in "iu" or _is_wrong_pool(node)),
}
