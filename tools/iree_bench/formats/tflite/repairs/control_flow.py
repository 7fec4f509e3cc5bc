"""Writes a subgraph in place of the operator that calls it."""

import copy
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_litert.tools import flatbuffer_utils

from iree_bench.base.arrays import Array
from iree_bench.base.errors import shorten
from iree_bench.formats.repairing import MAX_UNROLLED, TOO_MANY_STEPS, NotRepairable, Repair, always
from iree_bench.formats.tflite.graph import Graph
from iree_bench.formats.tflite.repairs.builder import Value
from iree_bench.formats.tflite.repairs.node import Node


def _run_alone(graph: Graph, operator: Any) -> list[Array]:
    """The outputs that LiteRT gives, with zeros for the inputs that aren't constant."""
    tensors, buffers = [], [schema.BufferT()]
    given = [index for index in operator.inputs if index >= 0]
    for index in [*given, *operator.outputs]:
        tensor = copy.copy(graph.main.tensors[index])
        tensor.buffer = 0
        if index in given:
            values = graph.contents(graph.main.tensors[index])
            data = graph.zeros(index) if values is None else values
            buffers.append(schema.BufferT(data.ravel().view(np.uint8)))
            tensor.buffer = len(buffers) - 1
        else:
            tensor.shape = tensor.shapeSignature = None
        tensors.append(tensor)
    alone, numbers = copy.copy(operator), itertools.count()
    alone.opcodeIndex, alone.inputs = 0, [next(numbers) if i >= 0 else -1 for i in operator.inputs]
    alone.outputs = [next(numbers) for _ in operator.outputs]
    subgraph = schema.SubGraphT(tensors, [], alone.outputs, [alone])
    codes = [graph.model.operatorCodes[operator.opcodeIndex]]
    model = schema.ModelT(3, codes, [subgraph], buffers=buffers)
    try:
        interpreter = Interpreter(
            model_content=bytes(flatbuffer_utils.convert_object_to_bytearray(model)),
            experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        )
        interpreter.allocate_tensors()
        interpreter.invoke()
    except (RuntimeError, ValueError) as error:
        raise NotRepairable(f"LiteRT can't run an operator in it ({shorten(error)})") from error
    return [interpreter.get_tensor(index) for index in alone.outputs]


def _add_folded(node: Node, operator: Any) -> None:
    """Adds it with its outputs' real shapes. What it computes from constants is a constant."""
    graph, is_shape = node.op.graph, node.op.graph.operator_name(operator) == "SHAPE"
    outputs = [graph.main.tensors[index] for index in operator.outputs]
    is_constant = is_shape or all(i < 0 or graph.is_constant(i) for i in operator.inputs)
    if is_constant or any(
        -1 in (each.shapeSignature or [-1] * (not each.hasRank)) for each in outputs
    ):
        for tensor, values in zip(outputs, _run_alone(graph, operator), strict=True):
            tensor.shape, tensor.shapeSignature, tensor.hasRank = list(values.shape), None, True
            tensor.buffer = graph.add_buffer(values) if is_constant else 0
    if is_constant or not all(math.prod(each.shape or []) for each in outputs):
        return
    if graph.operator_name(operator) == "CONCATENATION":  # TOSA has no empty tensors.
        operator.inputs = [i for i in operator.inputs if math.prod(graph.main.tensors[i].shape)]
    node.op.add(operator)


def _inline(node: Node, number: int, arguments: Sequence[Value]) -> list[Value]:
    graph, subgraph = node.op.graph, node.op.graph.model.subgraphs[number]
    indices = {i: graph.add_tensor(copy.copy(x)) for i, x in enumerate(subgraph.tensors)} | {-1: -1}
    indices |= {i: each.index for i, each in zip(subgraph.inputs, arguments, strict=True)}
    for operator in map(copy.copy, subgraph.operators or []):
        # An effect must happen only if its branch is taken.
        node.require(operator.inputs and operator.outputs, "it uses a variable")
        operator.inputs = [indices[i] for i in operator.inputs]
        operator.outputs = [indices[i] for i in operator.outputs]
        _add_folded(node, operator)
    return [Value(node.op, indices[i]) for i in subgraph.outputs]


def _while(node: Node) -> list[Value]:
    values = node.inputs
    for _ in range(MAX_UNROLLED + 1):
        if not _inline(node, node.options.condSubgraphIndex, values)[0].array:
            return values
        values = _inline(node, node.options.bodySubgraphIndex, values)
    raise NotRepairable(TOO_MANY_STEPS)


def _if(node: Node) -> list[Value]:
    numbers = node.options.thenSubgraphIndex, node.options.elseSubgraphIndex
    pairs = list(zip(*(_inline(node, each, node.inputs[1:]) for each in numbers), strict=True))
    node.require(
        all(then.shape == other.shape for then, other in pairs), "its branches differ in shape"
    )
    return [node.op.where(node[0].reshape(1), then.real, other.real) for then, other in pairs]


def _composite(node: Node) -> list[Value]:
    return _inline(node, node.options.decompositionSubgraphIndex, node.inputs)


REPAIRS = [
    ("IF", Repair(_if, always, summary="replaced by its branches")),
    ("STABLEHLO_COMPOSITE", Repair(_composite, always, summary="replaced by its decomposition")),
    ("WHILE", Repair(_while, summary="unrolled")),
]
