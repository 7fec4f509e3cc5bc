"""Writes a subgraph in place of the operator that calls it."""

import copy
from collections.abc import Sequence

from iree_bench.importers.tflite_repairs.builder import Value
from iree_bench.importers.tflite_repairs.repair import Node, Repair


def _inline(node: Node, number: int, arguments: Sequence[Value]) -> list[Value]:
    graph, subgraph = node.op.graph, node.op.graph.model.subgraphs[number]
    indices = {i: graph.add_tensor(copy.copy(x)) for i, x in enumerate(subgraph.tensors)} | {-1: -1}
    indices |= {i: each.index for i, each in zip(subgraph.inputs, arguments, strict=True)}
    for operator in map(copy.copy, subgraph.operators or []):
        node.require(operator.outputs)  # An effect must happen only if its branch is taken.
        operator.inputs = [indices[i] for i in operator.inputs or []]
        operator.outputs = [indices[i] for i in operator.outputs]
        node.op.add(operator)
    return [Value(node.op, indices[i]) for i in subgraph.outputs]


def _if(node: Node) -> list[Value]:
    numbers = node.options.thenSubgraphIndex, node.options.elseSubgraphIndex
    pairs = list(zip(*(_inline(node, each, node.inputs[1:]) for each in numbers), strict=True))
    node.require(all(then.shape == other.shape for then, other in pairs))
    return [node.op.where(node[0].reshape(1), then.real, other.real) for then, other in pairs]


def _composite(node: Node) -> list[Value]:
    return _inline(node, node.options.decompositionSubgraphIndex, node.inputs)


REPAIRS = [
    ("IF", Repair(_if, summary="replaced by its branches")),
    ("STABLEHLO_COMPOSITE", Repair(_composite, summary="replaced by its decomposition")),
]
