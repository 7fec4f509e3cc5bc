"""Walks a model's operators in order, and writes each as it is or repaired."""

import functools
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from iree_bench.formats import repairing
from iree_bench.formats.repairing import Repair
from iree_bench.formats.tflite import variables
from iree_bench.formats.tflite.graph import Graph
from iree_bench.formats.tflite.repairs import sparse
from iree_bench.formats.tflite.repairs.builder import Builder, Value
from iree_bench.formats.tflite.repairs.node import Node
from iree_bench.formats.tflite.repairs.table import REPAIRS

_Op = schema.BuiltinOperator
# The options that name the subgraphs of a loop or of a branch.
_BODIES = "condSubgraphIndex", "bodySubgraphIndex", "thenSubgraphIndex", "elseSubgraphIndex"


class Rewriter(Builder):
    def __init__(self, graph: Graph, driver: repairing.Driver) -> None:
        """Changes the graph in place."""
        super().__init__(graph, driver)
        self.origins: list[int] = []  # For each operator, the index of the source's.
        self._repaired_bodies: set[int] = set()
        self._is_in_body = False
        if sparse.densify(graph):
            self.driver.applied["Sparse weights: stored densely"] = None
        self._handles = variables.handles(graph, graph.main)
        self._initial = variables.initial_values(graph)
        self._variables: dict[variables.Variable, Value] = {}
        self._state = {
            index: self.constant_like(np.zeros(tensor.shape), Value(self, index))
            for index, tensor in enumerate(list(graph.main.tensors))
            if tensor.isVariable
        }
        has_own_variables = self._handles and not any(
            self._handles.keys() & set(each.inputs or [])
            for each in graph.main.operators
            if graph.code(each) not in variables.ON_VARIABLES
        )
        for index, operator in enumerate(graph.main.operators):
            driver.origin, driver.name = index, graph.node(index).name
            if has_own_variables and graph.code(operator) in variables.ON_VARIABLES:
                self._pass_on_variable(operator)
            else:
                self.add(operator)
            self.origins += [index] * (len(self.driver.written) - len(self.origins))
        graph.main.operators = self.driver.written
        for index, operator in zip(self.origins, graph.main.operators, strict=True):
            driver.origin = index
            self._repair_bodies(operator)
        graph.drop_unused_subgraphs()

    def _repair_bodies(self, operator: Any) -> None:
        """Repairs the operators inside a loop or a branch that is left to IREE."""
        numbers = (getattr(operator.builtinOptions, name, None) for name in _BODIES)
        for number in sorted(set(filter(None, numbers)) - self._repaired_bodies):
            self._repaired_bodies.add(number)
            body, outer = self.graph.model.subgraphs[number], self.graph.main
            self.graph.main, self._state, self._is_in_body = body, {}, True
            self.driver.written = []
            for inner in body.operators or []:
                self.add(inner)
            body.operators, self.graph.main = self.driver.written, outer
            for inner in body.operators:
                self._repair_bodies(inner)

    def _pass_on_variable(self, operator: Any) -> None:
        """A read gives whatever was last assigned."""
        self.driver.applied["Variables: replaced by the values that they hold"] = None
        if self.graph.code(operator) == _Op.ASSIGN_VARIABLE:
            self._variables[self._handles[operator.inputs[0]]] = Value(self, operator.inputs[1])
        elif self.graph.code(operator) == _Op.READ_VARIABLE:
            variable, output = self._handles[operator.inputs[0]], Value(self, operator.outputs[0])
            initial = self._initial.get(variable, self.graph.zeros(output.index))
            self._bind(
                self._variables.get(variable) or self.constant(initial, output.dtype), output
            )

    def add(self, operator: Any) -> None:
        node = Node(operator, self, dict(self._state))
        if (
            node.operator == "RESHAPE" and node.output.index in self._state
        ):  # tflite_state adds these.
            self._state[node.output.index] = node[0]
        elif node.operator == "RESHAPE" and operator.inputs[0] in self._state:
            self._bind(node[0], node.output)
        else:
            write = functools.partial(self._write, node)
            if not self.driver.offer(node.operator, node, REPAIRS.get(node.operator, []), write):
                super().add(operator)

    def _write(self, node: Node, repair: Repair) -> None:
        if self._is_in_body:  # Only the main subgraph's shapes have been made static.
            tensors = [each.tensor for each in [*node.inputs, node.output]]
            is_static = all(-1 not in (each.shapeSignature or []) for each in tensors)
            node.require(is_static, "the shape of a tensor isn't static")
        built = repair.build(node)
        results = [built] if isinstance(built, Value) else built
        for result, index in zip(results, node.stored.outputs, strict=True):
            self._bind(result, Value(self, index))
        self._state = node.state

    def _bind(self, result: Value, output: Value) -> None:
        """Has `output` be the result."""
        is_stored = self.graph.is_constant(result.index) and result.dtype == output.dtype
        if is_stored and output.index not in self.graph.main.outputs:
            output.tensor.buffer = result.tensor.buffer
        elif output.is_quantized and result.dtype.kind == "f":
            self.write("QUANTIZE", [result.reshape(*output.shape)], output)
        else:
            shape = self.constant(output.shape, np.int32)
            self.write("RESHAPE", [result.cast(output.dtype), shape], output)
