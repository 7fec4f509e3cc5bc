"""Walks a model's nodes in order, and writes each as it is or repaired."""

import contextlib
import copy
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import onnx
from onnx import helper

from iree_bench.contracts import parts
from iree_bench.importers import onnx_graph, onnx_nodes, repairing
from iree_bench.importers.onnx_nodes import MICROSOFT
from iree_bench.importers.onnx_repairs import functions
from iree_bench.importers.onnx_repairs.builder import Builder, Value
from iree_bench.importers.onnx_repairs.repair import Node, Repair
from iree_bench.importers.repairing import NotRepairable

_FOLDED_SHAPES = "Shapes and axes that are constant: computed at import"
_FUNCTION_BODY = Repair(functions.expand, summary="replaced by its function body")
_CONSTANT = Repair(
    lambda node: [node.op.constant(each.array) for each in functions.keep(node)],
    summary="computed at import, since its inputs are constant",
)


class Rewriter(Builder):
    def __init__(
        self,
        model: onnx.ModelProto,
        folder: Path,
        repairs: Mapping[str, Repair],
        refused: Collection[str] = (),
        *,
        folds: bool = False,
    ) -> None:
        """`model` has had its shapes inferred. `refused` has operators that IREE didn't take.

        `folds` is whether to compute the shapes and axes of the source's own nodes.
        """
        super().__init__(model, folder)
        self.applied: dict[str, None] = {}
        self.declined: list[repairing.Decline] = []
        self.origins: dict[str, tuple[int, str]] = {}  # By node's name: source node, and operator.
        self._repairs, self._refused, self._folds = repairs, refused, folds
        self._replacing: list[str] = []  # The operators whose repairs are under way.
        self._declared: dict[str, onnx.TypeProto] = {}
        self._note_types(graph := model.graph)
        self.declare(graph.input, graph.initializer)
        for index, node in enumerate(graph.node):
            self._index, self._name = index, node.name
            self.add(copy.deepcopy(node))

    def rewritten(self) -> onnx.ModelProto:
        """The model, with each node named after the source's node that it comes from."""
        if not self.applied:
            return self.model
        model = copy.deepcopy(self.model)
        model.graph.initializer.extend(self.constants)
        self._fill(model.graph)
        return model

    def _note_types(self, graph: onnx.GraphProto) -> None:
        self._declared |= {each.name: each.type for each in [*graph.value_info, *graph.output]}

    def _fill(self, graph: onnx.GraphProto) -> None:
        del graph.node[:], graph.value_info[:]
        graph.node.extend(onnx_graph.needed_nodes(self.nodes, [x.name for x in graph.output]))
        for output in graph.output:
            output.type.CopyFrom(self.values[output.name].type)
        ends = {"", *(output.name for output in graph.output)}
        for name in (name for node in graph.node for name in node.output if name not in ends):
            if (type_ := self.values[name].type).WhichOneof("value"):
                graph.value_info.append(helper.make_value_info(name, type_))
        onnx_graph.drop_unused_weights(graph)

    def add(self, node: onnx.NodeProto) -> None:
        operator = onnx_nodes.operator_name(node)
        if self._folds or self._replacing:
            self._fold_shape_operands(node)
        if not self._repair(node, operator):
            is_inner = self._replacing or node.name != self._name
            node.name = f"{self._name}/{operator}" if is_inner else self._name
            self.origins[node.name] = self._index, operator
            for body in onnx_nodes.bodies(node):
                self._rewrite_body(body)
            super().add(node)
        for name in node.output:
            if name in self._declared and name in self.values:
                value = self.values[name]
                value.type = onnx_nodes.merged(value.type, self._declared[name])

    def _rewrite_body(self, body: onnx.GraphProto) -> None:
        outer, self.nodes = self.nodes, []
        self._note_types(body)
        self.declare(body.input, body.initializer)
        try:
            for node in body.node:
                self.add(copy.deepcopy(node))
            self._fill(body)
        finally:
            self.nodes = outer

    def _fold_shape_operands(self, node: onnx.NodeProto) -> None:
        schema = self.schema(node.op_type, node.domain)
        for position in onnx_nodes.shape_operands(node, schema) if schema else []:
            value = self.values[node.input[position]]
            with contextlib.suppress(NotRepairable):
                # Older versions of ONNX let a vector of one stand for Range's scalars.
                is_scalar = node.op_type == "Range" and value.shape == (1,)
                if is_scalar or (value.producer and value.producer.op_type != "Constant"):
                    contents = value.array.reshape(()) if is_scalar else value.array
                    node.input[position] = self.constant(contents).name
                    if not self._replacing:
                        self.applied[_FOLDED_SHAPES] = None

    def _repair(self, node: onnx.NodeProto, operator: str) -> bool:
        """Whether other nodes now stand in its place."""
        # Loops nest. Any other operator is as good as it gets once its own repair writes it.
        if operator in self._replacing and not onnx_nodes.bodies(node):
            return False
        reasons = []
        with repairing.reporting_crashes(parts.Node(self._name, operator)):
            own, is_wrong = self._repairs.get(operator), True
            try:
                is_wrong = bool(own and own.is_miscompiled(Node(node, self)))
            except NotRepairable as reason:  # It can't be told whether IREE gets the node right.
                reasons.append(str(reason))
            for repair in self._candidates(Node(node, self), is_wrong and not reasons):
                try:
                    self._replace(node, repair)
                    return True
                except NotRepairable as reason:
                    reasons.append(str(reason))
        if reasons:
            self.declined.append(repairing.Decline(self._index, operator, reasons[0], is_wrong))
        return False

    def _candidates(self, node: Node, is_miscompiled: bool) -> Iterator[Repair]:
        operator = onnx_nodes.operator_name(node.proto)
        # IREE's importer drops a node's domain, and ONNX can't infer the shapes of these.
        is_refused = operator in self._refused or node.proto.domain == MICROSOFT
        if (repair := self._repairs.get(operator)) and (is_refused or is_miscompiled):
            yield repair
        if is_refused and functions.has_body(node):
            yield _FUNCTION_BODY
        # Without inputs, that would leave nothing for IREE to compute.
        if is_refused and self.model.graph.input and all(x.is_constant for x in node.inputs):
            yield _CONSTANT

    def _replace(self, node: onnx.NodeProto, repair: Repair) -> None:
        """Leaves no trace if the repair declines."""
        operator, applied = onnx_nodes.operator_name(node), dict(self.applied)
        node_count, declined_count = len(self.nodes), len(self.declined)
        self._replacing.append(operator)
        try:
            built = repair.build(Node(node, self))
            results = dict(enumerate([built] if isinstance(built, Value) else built))
            for position, name in enumerate(node.output):
                if name and (result := results.get(position)):
                    self.add(helper.make_node("Identity", [result.name], [name]))
                elif name:
                    raise NotRepairable(f"the repair doesn't compute its output {position}")
        except NotRepairable:
            del self.nodes[node_count:], self.declined[declined_count:]
            self.applied = applied
            raise
        finally:
            self._replacing.pop()
        self.applied[f"{operator}: {repair.summary}"] = None
