"""Operators that move or select values."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from iree_bench.base.arrays import Array
from iree_bench.formats.repairing import MAX_UNROLLED, Repair, always
from iree_bench.formats.tflite.repairs.builder import Value
from iree_bench.formats.tflite.repairs.node import Node


def _along(values: Array, axis: int, rank: int) -> Array:
    return values.reshape(-1, *[1] * (rank - axis - 1))


def _top_k(node: Node) -> list[Value]:
    op, count, size = node.op, node[1].array.item(), node[0].shape[-1]
    node.require(0 < count <= MAX_UNROLLED, f"it chooses no values, or more than {MAX_UNROLLED:,}")
    x = node[0].real.reshape(-1, size)
    x = x if x.dtype.kind == "f" else x.cast(np.int32)
    lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(np.int32).min
    axis, options = op.constant(1, np.int32), schema.ArgMaxOptionsT(schema.TensorType.INT32)
    values, indices = [], []
    for _ in range(count):
        values.append(x.reduce("REDUCE_MAX", 1))
        indices.append(op.emit("ARG_MAX", [x, axis], x.shape[:1], np.int32, options).reshape(-1, 1))
        x = op.where(indices[-1].equals(np.arange(size)[None]), lowest, x)
    return [op.concatenate(values, 1), op.concatenate(indices, 1)]


def _resize_nearest(node: Node) -> Value:
    x, options = node[0], node.given_options or schema.ResizeNearestNeighborOptionsT()
    for axis in (1, 2):
        size, new_size = x.shape[axis], node.output.shape[axis]
        corners = options.alignCorners and new_size > 1
        scale = np.float32(size - corners) / np.float32(new_size - corners)
        places = (np.arange(new_size, dtype=np.float32) + options.halfPixelCenters / 2) * scale
        x = x.take(np.floor(places + options.alignCorners / 2).clip(0, size - 1), axis)
    return x


def _strided_slice(node: Node) -> Value:
    x, options = node[0], node.given_options or schema.StridedSliceOptionsT()
    node.require(
        not (options.ellipsisMask or options.newAxisMask or options.offset),
        "it has an ellipsis, a new axis or an offset",
    )
    for axis, (start, end, step) in enumerate(
        zip(*(node[i].array for i in (1, 2, 3)), strict=True)
    ):
        start, end = (
            None if mask >> axis & 1 else at
            for mask, at in [(options.beginMask, start), (options.endMask, end)]
        )
        indices = np.arange(x.shape[axis])
        shrinks = options.shrinkAxisMask >> axis & 1
        x = x.take(indices[[start or 0]] if shrinks else indices[start:end:step], axis)
    return x


def _dilate(node: Node) -> Value:
    x = node[0].real
    for axis, step in enumerate(node[1].array):
        places = np.arange(node.output.shape[axis])
        x = node.op.where(
            _along(places % step == 0, axis, x.rank), x.take(places // step, axis), node[2].real
        )
    return x


def _dynamic_update_slice(node: Node) -> Value:
    x, update, is_inside = node[0], node[1], node.op.constant([True], bool)
    for axis, (size, own) in enumerate(zip(x.shape, node[1].shape, strict=True)):
        if own < size:
            start = node[2].slice(0, axis, axis + 1).cast(np.int32).maximum(0).minimum(size - own)
            places = np.arange(size) - start
            kept = places.maximum(0).minimum(own - 1)
            update = update.take(kept, axis)
            is_inside &= kept.equals(places).reshape(-1, *[1] * (x.rank - axis - 1))
    return node.op.where(is_inside, update, x)


def _embedding_lookup(node: Node) -> Value:
    table = node[1]
    has_scale_per_row = table.is_quantized and len(table.tensor.quantization.scale) > 1
    rows = (table.real if has_scale_per_row else table).take(node[0], 0)
    return rows if node.output.is_quantized else rows.real


def _diagonal(node: Node, values: Value, others: Value) -> Value:
    rows, columns = node.output.shape[-2:]
    by_row = values.take(np.arange(rows).clip(max=values.shape[-1] - 1)[:, None], values.rank - 1)
    return node.op.where(np.eye(rows, columns), by_row, others)


def _matrix_diagonal(node: Node) -> Value:
    return _diagonal(node, x := node[0].real, node.op.constant_like(0, x))


def _reverse_sequence(node: Node) -> Value:
    time, batch = node.options.seqDim, node.options.batchDim
    order = [batch, time, *(axis for axis in range(node[0].rank) if axis not in (batch, time))]
    x = node[0].transpose(*order)
    steps, lengths = np.arange(x.shape[1])[None], node[1].cast(np.int32).reshape(-1, 1)
    sources = node.op.where(lengths > steps, lengths - 1 - steps, steps)
    rows = sources + np.arange(x.shape[0])[:, None] * x.shape[1]
    return x.reshape(-1, *x.shape[2:]).take(rows, 0).transpose(*np.argsort(order))


def _sparse_to_dense(node: Node) -> Value:
    shape = node.output.shape
    strides = np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])
    places = (node[0].cast(np.int32).reshape(-1, len(shape)) * strides[None]).reduce("SUM", 1)
    is_there = places.equals(np.arange(math.prod(shape))[None])
    values = node.op.where(is_there, node[2].real.reshape(-1, 1), 0).reduce("SUM", 0)
    is_given = is_there.cast(np.int32).reduce("SUM", 0) > 0
    return node.op.where(is_given, values, node[3].real)


REPAIRS = [
    ("DENSIFY", Repair(lambda node: node[0], always, summary="done at import")),
    ("DILATE", Repair(_dilate, always)),
    ("DYNAMIC_UPDATE_SLICE", Repair(_dynamic_update_slice, always)),
    ("EMBEDDING_LOOKUP", Repair(_embedding_lookup, always)),
    (
        "FILL",
        Repair(
            lambda node: node[1].reshape(1).take(np.zeros(math.prod(node.output.shape)), 0),
            lambda node: not node.op.graph.is_constant(node[1].index),
        ),
    ),
    ("MATRIX_DIAG", Repair(_matrix_diagonal, always)),
    ("MATRIX_SET_DIAG", Repair(lambda node: _diagonal(node, node[1], node[0]), always)),
    (
        "RANK",
        Repair(
            lambda node: node.op.constant(node[0].rank, np.int32), always, summary="done at import"
        ),
    ),
    (
        "RESIZE_NEAREST_NEIGHBOR",
        Repair(_resize_nearest, lambda node: not node.get("halfPixelCenters")),
    ),
    ("REVERSE_SEQUENCE", Repair(_reverse_sequence, always)),
    ("SPARSE_TO_DENSE", Repair(_sparse_to_dense, always)),
    ("STRIDED_SLICE", Repair(_strided_slice, lambda node: node[3].array.min() < 0)),
    ("TOPK_V2", Repair(_top_k, always)),
]
