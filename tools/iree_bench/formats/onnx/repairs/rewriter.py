"""Copies a model's nodes in order, each as it is or repaired."""

import contextlib
from collections.abc import Iterator, Sequence

import onnx_ir as ir

from iree_bench.formats.onnx import graphs, operators
from iree_bench.formats.onnx.repairs import functions
from iree_bench.formats.onnx.repairs.builder import Builder, Node, Value
from iree_bench.formats.onnx.repairs.table import REPAIRS
from iree_bench.formats.repairing import Driver, NotRepairable, Repair

_FOLDED_SHAPES = "Shapes and axes that are constant: computed at import"


class Rewriter(Builder):
    def __init__(self, model: ir.Model, driver: Driver, *, folds: bool = False) -> None:
        """`folds` is whether to compute the shapes and axes of the source's own nodes."""
        super().__init__(model, driver)
        # IREE's importer drops a node's domain, and ONNX can't infer the shapes of these.
        contributed = (x for x in model.graph.all_nodes() if x.domain == operators.MICROSOFT)
        driver.refused = {*driver.refused, *map(operators.operator_name, contributed)}
        self.origins: dict[str, tuple[int, str]] = {}  # By node's name: source node, and operator.
        self._folds = folds
        self._copies: dict[ir.Value, Value] = {}  # The latest of each of the source's values.
        self._declare(model.graph)
        for driver.origin, node in enumerate(model.graph):
            driver.name = str(node.name)
            self._copy(node, node.outputs)
        self.outputs = self._copies_of(model.graph.outputs)

    def rewritten(self) -> ir.Model:
        """The model, with each node named after the source's node that it comes from."""
        if not self.driver.applied:
            return self.model
        graph = self._graph(self.model.graph, self.constants)
        return ir.Model(graph, ir_version=self.model.ir_version)

    def _copies_of(self, values: Sequence[ir.Value]) -> list[ir.Value]:
        return [self._copies[each].raw for each in values]

    def _declare(self, graph: ir.Graph) -> None:
        for each in [*graph.inputs, *graph.initializers.values()]:
            copy = ir.Value(name=each.name, type=each.type, shape=each.shape)
            copy.const_value = each.const_value
            self._copies[each] = Value(self, copy)

    def _graph(self, source: ir.Graph, constants: Sequence[ir.Value] = ()) -> ir.Graph:
        """What has been written for it, without what its outputs don't need."""
        inputs, outputs = self._copies_of(source.inputs), self._copies_of(source.outputs)
        nodes = graphs.needed(self.driver.written, outputs)
        used = {*outputs, *(value for node in nodes for value in graphs.reads(node))}
        stored = [*self._copies_of([*source.initializers.values()]), *constants]
        weights = [each for each in stored if each in used]
        graph = ir.Graph(inputs, outputs, nodes=nodes, initializers=weights, name=source.name)
        graph.opset_imports.update(source.opset_imports)
        return graph

    def _copy(self, source: ir.Node, outputs: Sequence[ir.Value]) -> None:
        node = Node(self, source, [self._copies[each] if each else None for each in source.inputs])
        self._copies.update(zip(source.outputs, self.add(node, outputs), strict=True))

    def inline(self, graph: ir.Graph, arguments: Sequence[Value]) -> list[Value]:
        self._copies.update(zip(graph.inputs, arguments, strict=True))
        self._copies |= {x: self.constant(x.const_value) for x in graph.initializers.values()}
        for node in graph:
            self._copy(node, [ir.Value(name=x.name and self.fresh_name()) for x in node.outputs])
        return [self._copies[each] for each in graph.outputs]

    def _rewritten_body(self, body: ir.Graph) -> ir.Graph:
        outer, self.driver.written = self.driver.written, []
        self._declare(body)
        try:
            for node in body:
                self._copy(node, node.outputs)
            return self._graph(body)
        finally:
            self.driver.written = outer

    def add(self, node: Node, outputs: Sequence[ir.Value]) -> list[Value]:
        driver, results = self.driver, list[Value]()

        def write(repair: Repair) -> None:
            built = repair.build(node)
            results[:] = self._named([built] if isinstance(built, Value) else built, outputs)

        if self._folds or driver.under_way:
            self._fold_shape_operands(node)
        if driver.offer(node.operator, node, self._repairs_for(node), write):
            return results
        is_inner = driver.under_way or node.like.graph is not self.model.graph
        name = f"{driver.name}/{node.operator}" if is_inner else driver.name
        self.origins[name] = driver.origin, node.operator
        attributes = [
            ir.AttrGraph(x.name, self._rewritten_body(x.value))
            if x.type == ir.AttributeType.GRAPH
            else x
            for x in node.like.attributes.values()
        ]
        return self.append(node, name, attributes, outputs)

    def _named(self, built: Sequence[Value | None], outputs: Sequence[ir.Value]) -> list[Value]:
        """Gives a repair's results the names of the node's outputs."""
        results, identity = [], ir.node("Identity", [])
        for position, output in enumerate(outputs):
            result = built[position] if position < len(built) else None
            if not output.name:
                results.append(Value(self, output))
            elif result:
                results += self.add(Node(self, identity, [result]), [output])
            else:
                raise NotRepairable(f"the repair doesn't compute its output {position}")
        return results

    def _fold_shape_operands(self, node: Node) -> None:
        node.given = given = [*node.given]
        for position, value in node.shape_operands().items():
            with contextlib.suppress(NotRepairable):
                # Older versions of ONNX let a vector of one stand for Range's scalars.
                is_scalar = node.op_type == "Range" and value.shape == (1,)
                if is_scalar or not value.is_stored:
                    given[position] = self.constant(
                        value.array.reshape(()) if is_scalar else value.array
                    )
                    if not self.driver.under_way:
                        self.driver.applied[_FOLDED_SHAPES] = None

    def _repairs_for(self, node: Node) -> Iterator[Repair]:
        is_written_by_its_repair = node.operator in dict(self.driver.under_way)
        if (own := REPAIRS.get(node.operator)) and (own.nests or not is_written_by_its_repair):
            yield own
        if node.operator in self.driver.refused and not is_written_by_its_repair:
            yield from [functions.FUNCTION_BODY] * functions.has_body(node)
            # Without inputs, that would leave nothing for IREE to compute.
            if self.model.graph.inputs and all(each.is_constant for each in node.inputs):
                yield functions.CONSTANT
