"""Writes an ONNX graph node by node, and knows each value's type and whether it is constant."""

import abc
import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
from onnx import helper, numpy_helper

from iree_bench.base.arrays import Array
from iree_bench.base.errors import shorten
from iree_bench.formats import repairing
from iree_bench.formats.onnx import exact, graphs, operators, opsets, sessions
from iree_bench.formats.repairing import NotRepairable


@dataclasses.dataclass(frozen=True)
class Value(repairing.Value):
    builder: "Builder"
    raw: ir.Value

    def combine(self, function: str, /, *operands: Any) -> "Value":
        return self.builder.emit(function.capitalize(), operands)[0]

    def __matmul__(self, other: Any) -> "Value":
        return self.builder.MatMul(self, other)

    @property
    def is_constant(self) -> bool:
        return self.raw.const_value is not None or self.raw in self.builder.computable

    @property
    def is_stored(self) -> bool:
        """Whether it is a constant that no operator computes."""
        node = self.raw.producer()
        return self.is_constant and (not node or node.op_type == "Constant")

    @property
    def is_static(self) -> bool:
        return self._sizes is not None and self._sizes.is_static()

    @property
    def _sizes(self) -> ir.Shape | None:
        return self.raw.shape if isinstance(self.raw.type, ir.TensorType) else None

    @property
    def rank(self) -> int:
        if self._sizes is None:
            raise NotRepairable("the rank of a tensor isn't known")
        return len(self._sizes)

    @property
    def shape(self) -> tuple[int, ...]:
        if self._sizes is None or not self.is_static:
            raise NotRepairable("the shape of a tensor isn't static")
        return self._sizes.numpy()

    @property
    def dtype(self) -> np.dtype[Any]:
        if not (isinstance(self.raw.type, ir.TensorType) and self.raw.dtype):
            raise NotRepairable("the type of a tensor isn't known")
        return self.raw.dtype.numpy()

    @property
    def array(self) -> Array:
        return self.builder.evaluate(self)

    def cast(self, dtype: Any) -> "Value":
        to = ir.DataType.from_numpy(np.dtype(dtype))
        return self if self.dtype == dtype else self.builder.Cast(self, to=to)

    def reshape(self, *shape: int) -> "Value":
        return self.builder.Reshape(self, np.array(shape, np.int64))

    def transpose(self, *axes: int) -> "Value":
        return self.builder.Transpose(self, perm=list(axes))

    def move_axis(self, source: int, destination: int) -> "Value":
        axes = list(range(self.rank))
        axes.insert(destination % self.rank, axes.pop(source))
        return self.transpose(*axes)

    def slice(self, axis: int, start: int, end: int) -> "Value":
        return self.builder.Slice(self, [start], [end], [axis])

    def split(self, axis: int, count: int) -> list["Value"]:
        size = self.shape[axis] // count
        return [self.slice(axis, i * size, (i + 1) * size) for i in range(count)]

    def take(self, indices: Any, axis: int) -> "Value":
        return self.builder.Gather(self, indices, axis=axis)

    def at(self, index: int, axis: int = 0) -> "Value":
        """The slice at one index, without that axis."""
        return self.builder.Squeeze(self.slice(axis, index, index + 1), [axis])


class Node(repairing.Node[Value]):
    """A node that is about to be written."""

    def __init__(self, op: "Builder", like: ir.Node, given: Sequence[Value | None]) -> None:
        """It has the operator and the attributes of `like`, and as many outputs."""
        self.op, self.like, self.given = op, like, given
        self.operator, self.op_type = operators.operator_name(like), like.op_type
        self.attributes = {key: each.value for key, each in like.attributes.items()}
        self.get: Callable[..., Any] = self.attributes.get
        self.schema = op.schema(like.op_type, like.domain)

    def shape_operands(self) -> dict[int, Value]:
        positions = operators.shape_operands(self.schema) if self.schema else []
        return {position: x for position in positions if (x := self.optional(position))}


def _refine(value: ir.Value, inferred: onnx.TypeProto) -> None:
    """Whatever the inferred type leaves open stays as it was declared."""
    declared, shape = value.shape, ir.serde.deserialize_type_proto_for_shape(inferred)
    if shape is None and value.type:
        return
    if shape and declared and len(shape) == len(declared):
        shape = ir.Shape(
            x if isinstance(x, int) else y for x, y in zip(shape, declared, strict=True)
        )
    value.type, value.shape = ir.serde.deserialize_type_proto_for_type(inferred), shape


def _type_of(value: ir.Value) -> onnx.TypeProto:
    return ir.serde.serialize_value(value).type


class Builder(abc.ABC):
    """`builder.Relu(x)` writes a node. Numbers, lists and arrays become constants."""

    def __init__(self, model: ir.Model, driver: repairing.Driver) -> None:
        self.model, self.driver = model, driver
        self.constants: list[ir.Value] = []
        self.computable: set[ir.Value] = set()  # What nodes compute from constants alone.
        self._opsets = [helper.make_opsetid(*each) for each in model.opset_imports.items()]
        self._numbers = itertools.count()

    def fresh_name(self) -> str:
        return f"repair.{next(self._numbers)}"

    def schema(self, op_type: str, domain: str = "") -> onnx.defs.OpSchema | None:
        with contextlib.suppress(KeyError, onnx.defs.SchemaError):
            return onnx.defs.get_schema(op_type, self.model.opset_imports[domain], domain)
        return None

    def constant(self, contents: Any, dtype: Any = None) -> Value:
        """`contents` may be one of onnx-ir's tensors too."""
        is_tensor = isinstance(contents, ir.TensorProtocol)
        tensor = contents if is_tensor else ir.tensor(np.asarray(contents, dtype))
        self.constants.append(ir.val(self.fresh_name(), const_value=tensor))
        return Value(self, self.constants[-1])

    def __getattr__(self, op_type: str) -> Callable[..., Value]:
        if not op_type[0].isupper():
            raise AttributeError(op_type)
        return lambda *inputs, **attributes: self.emit(op_type, inputs, **attributes)[0]

    def emit(
        self, op_type: str, inputs: Sequence[Any], output_count: int = 1, **attributes: Any
    ) -> list[Value]:
        if self.model.opset_imports[""] < opsets.OLDEST:
            raise NotRepairable(f"the model can't be upgraded to opset {opsets.OLDEST}")
        if not (schema := self.schema(op_type)):
            raise NotRepairable(f"the model's opset has no {op_type}")
        given = list(inputs)
        for position, formal in enumerate(schema.inputs):
            if formal.name in attributes:  # It is an attribute in some opsets, such as `axes`.
                given += [*[None] * (position - len(given)), attributes.pop(formal.name)]
        kinds = [schema.inputs[min(i, len(schema.inputs) - 1)].type_str for i in range(len(given))]
        dtypes = {k: x.dtype for k, x in zip(kinds, given, strict=True) if isinstance(x, Value)}
        values = [
            x if x is None or isinstance(x, Value) else self.constant(x, dtypes.get(kind))
            for kind, x in zip(kinds, given, strict=True)
        ]
        outputs = [self.fresh_name() for _ in range(output_count)]
        like = ir.serde.deserialize_node(helper.make_node(op_type, [], outputs, **attributes))
        return self.add(Node(self, like, values), like.outputs)

    @abc.abstractmethod
    def add(self, node: Node, outputs: Sequence[ir.Value]) -> list[Value]:
        """Writes it or its repair. The results get the outputs' names, and at least their types."""

    def append(
        self, node: Node, name: str, attributes: Sequence[ir.Attr], outputs: Sequence[ir.Value]
    ) -> list[Value]:
        made = [ir.Value(name=each.name, type=each.type, shape=each.shape) for each in outputs]
        like, inputs = node.like, [each.raw if each else None for each in node.given]
        written = ir.Node(like.domain, like.op_type, inputs, attributes, outputs=made, name=name)
        self.driver.written.append(written)
        self._infer(node, written)
        is_pure = not (operators.is_random(like.op_type) or graphs.bodies(like))
        if is_pure and all(each.is_constant for each in node.inputs):
            self.computable.update(made)
        if like.op_type in ("Shape", "Size") and node[0].is_static:
            shape = np.array(node[0].shape, np.int64)
            sizes = shape[node.get("start") : node.get("end")]
            made[0].const_value = ir.tensor(
                sizes if like.op_type == "Shape" else np.asarray(shape.prod())
            )
        return [Value(self, each) for each in made]

    def _infer(self, node: Node, written: ir.Node) -> None:
        if not node.schema:
            return
        data = {}
        for value in node.shape_operands().values():
            with contextlib.suppress(NotRepairable):
                data[str(value.raw.name)] = numpy_helper.from_array(value.array)
        types = {str(each.name): _type_of(each) for each in graphs.reads(written)}
        with contextlib.suppress(*operators.INFERENCE_ERRORS):
            inferred = onnx.shape_inference.infer_node_outputs(
                node.schema, ir.to_proto(written), types, data, opset_imports=self._opsets
            )
            for output in written.outputs:
                if output.name and output.name in inferred:
                    _refine(output, inferred[output.name])

    def evaluate(self, value: Value) -> Array:
        """A constant's contents. ONNX Runtime computes those that aren't stored."""
        if not value.is_constant:
            raise NotRepairable("an operand that must be constant is computed from the inputs")
        if value.raw.const_value is None:
            value.raw.const_value = ir.tensor(self._compute(value.raw))
        return np.asarray(value.raw.const_value.numpy())

    def _compute(self, value: ir.Value) -> Array:
        nodes: dict[ir.Node, None] = {}
        stored: dict[str | None, onnx.TensorProto] = {}
        pending: list[ir.Value] = [value]
        while pending:
            if (each := pending.pop()).const_value is not None:
                stored[each.name] = numpy_helper.from_array(each.const_value.numpy(), each.name)
            elif (node := each.producer()) and node not in nodes:
                nodes[node] = None
                pending += graphs.reads(node)
        protos, output = [*map(ir.to_proto, nodes)], onnx.ValueInfoProto(name=value.name)
        for proto in protos:
            proto.ClearField("name")  # ONNX Runtime refuses two that have one name.
            # Of a node with several outputs, some may be stored already.
            proto.output[:] = [self.fresh_name() if x in stored else x for x in proto.output]
        model = self.as_model(
            helper.make_graph(protos, "constant", [], [output], [*stored.values()])
        )
        try:
            exactly = exact.without_shortcuts(ir.serde.deserialize_model(model))
            (result,) = sessions.start(exactly.SerializeToString(), optimized=False).run(None, {})
        except Exception as error:  # ONNX Runtime's exceptions have no other base class.
            raise NotRepairable(f"a constant can't be computed ({shorten(error)})") from error
        if not isinstance(result, np.ndarray):
            raise NotRepairable("a constant isn't a tensor")
        return result

    def as_model(self, graph: onnx.GraphProto) -> onnx.ModelProto:
        version = self.model.ir_version
        return helper.make_model(graph, opset_imports=self._opsets, ir_version=version)

    @abc.abstractmethod
    def inline(self, graph: ir.Graph, arguments: Sequence[Value]) -> list[Value]:
        """Writes the graph's nodes under new names, so that it can be written many times."""
