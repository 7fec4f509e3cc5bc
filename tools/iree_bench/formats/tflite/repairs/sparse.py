"""Stores sparse weights densely."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.formats.tflite.graph import Graph


def _positions(levels: list[Any]) -> Iterator[Array]:
    """For each level of the traversal, the index that each stored value has there."""
    columns: list[Array] = []
    for level in levels:
        parents = len(columns[0]) if columns else 1
        if level.arraySegments is None:
            counts, own = (
                np.full(parents, level.denseSize),
                np.tile(np.arange(level.denseSize), parents),
            )
        else:
            counts, own = (
                np.diff(level.arraySegments.values),
                np.array(level.arrayIndices.values, int),
            )
        columns = [*(np.repeat(each, counts) for each in columns), own]
    return iter(columns)


def _dense(values: Array, tensor: Any) -> Array:
    order, levels = list(tensor.sparsity.traversalOrder), tensor.sparsity.dimMetadata
    indices = dict(zip(order, _positions(levels), strict=True))
    # After the tensor's own axes come the axes within a block.
    for inner, axis in zip(itertools.count(len(tensor.shape)), tensor.sparsity.blockMap or []):
        indices[axis] = indices[axis] * levels[order.index(inner)].denseSize + indices[inner]
    dense = np.zeros(tensor.shape, values.dtype)
    dense[tuple(indices[axis] for axis in range(dense.ndim))] = values
    return dense


def densify(graph: Graph) -> bool:
    """Returns whether any were sparse."""
    sparse = [
        each for subgraph in graph.model.subgraphs for each in subgraph.tensors if each.sparsity
    ]
    for tensor in sparse:
        values = graph.contents(tensor)
        dense = _dense(np.zeros(0, graph.dtype(tensor)) if values is None else values, tensor)
        tensor.buffer, tensor.sparsity = graph.add_buffer(dense), None
    return bool(sparse)
