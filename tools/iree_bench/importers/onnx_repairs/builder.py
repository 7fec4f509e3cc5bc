"""Writes an ONNX graph node by node, and knows each value's type and whether it is constant."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from iree_bench.base.arrays import Array
from iree_bench.base.errors import shorten
from iree_bench.importers import onnx_exact, onnx_nodes, onnx_opsets
from iree_bench.importers.repairing import NotRepairable
from iree_bench.runtime import onnx_session


def _binary(op_type: str, *, reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def method(self: "Value", other: Any) -> "Value":
        return self.builder.emit(op_type, [other, self] if reflected else [self, other])[0]

    return method


@dataclasses.dataclass(eq=False)
class Value:
    """A tensor of the graph. Arithmetic on it writes nodes."""

    builder: "Builder"
    name: str
    type: onnx.TypeProto
    is_constant: bool = False
    # A constant has its contents, or else the node that computes them.
    tensor: onnx.TensorProto | None = None
    producer: onnx.NodeProto | None = None

    __array_ufunc__ = None  # So that `array * value` comes here.
    __add__, __radd__ = _binary("Add"), _binary("Add", reflected=True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", reflected=True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", reflected=True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", reflected=True)
    __matmul__ = _binary("MatMul")
    __lt__, __gt__ = _binary("Less"), _binary("Greater")

    @property
    def is_static(self) -> bool:
        return onnx_nodes.is_static(self.type)

    @property
    def is_stored(self) -> bool:
        """Whether it is a constant that no operator computes."""
        return self.is_constant and (not self.producer or self.producer.op_type == "Constant")

    @property
    def rank(self) -> int:
        if not self.type.tensor_type.HasField("shape"):
            raise NotRepairable("the rank of a tensor isn't known")
        return len(self.type.tensor_type.shape.dim)

    @property
    def shape(self) -> tuple[int, ...]:
        if not self.is_static:
            raise NotRepairable("the shape of a tensor isn't static")
        return tuple(size.dim_value for size in self.type.tensor_type.shape.dim)

    @property
    def dtype(self) -> np.dtype[Any]:
        if not self.type.tensor_type.elem_type:
            raise NotRepairable("the type of a tensor isn't known")
        return helper.tensor_dtype_to_np_dtype(self.type.tensor_type.elem_type)

    @property
    def array(self) -> Array:
        return self.builder.evaluate(self)

    def cast(self, dtype: Any) -> "Value":
        to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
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


class Builder:
    """`builder.Relu(x)` writes a node. Numbers, lists and arrays become constants."""

    def __init__(self, model: onnx.ModelProto, folder: Path) -> None:
        """`folder` holds the model's external weights."""
        self.model, self.folder = model, folder
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.values: dict[str, Value] = {}
        self._opsets = {each.domain: each.version for each in model.opset_import}
        self._numbers = itertools.count()

    def fresh_name(self) -> str:
        return f"repair.{next(self._numbers)}"

    def schema(self, op_type: str, domain: str = "") -> onnx.defs.OpSchema | None:
        with contextlib.suppress(KeyError, onnx.defs.SchemaError):
            return onnx.defs.get_schema(op_type, self._opsets[domain], domain)
        return None

    def declare(
        self, inputs: Iterable[onnx.ValueInfoProto], constants: Iterable[onnx.TensorProto]
    ) -> None:
        for value in inputs:
            self.values[value.name] = Value(self, value.name, value.type)
        for tensor in constants:
            type_ = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
            self.values[tensor.name] = Value(self, tensor.name, type_, True, tensor)

    def constant(self, contents: Any, dtype: Any = None) -> Value:
        """`contents` may be a TensorProto too."""
        if isinstance(contents, onnx.TensorProto):
            (tensor := onnx.TensorProto()).CopyFrom(contents)
        else:
            tensor = numpy_helper.from_array(np.asarray(contents, dtype))
        tensor.name = self.fresh_name()
        self.constants.append(tensor)
        self.declare([], [tensor])
        return self.values[tensor.name]

    def __getattr__(self, op_type: str) -> Callable[..., Value]:
        if not op_type[0].isupper():
            raise AttributeError(op_type)
        return lambda *inputs, **attributes: self.emit(op_type, inputs, **attributes)[0]

    def emit(
        self, op_type: str, inputs: Sequence[Any], output_count: int = 1, **attributes: Any
    ) -> list[Value]:
        if self._opsets[""] < onnx_opsets.OLDEST:
            raise NotRepairable(f"the model can't be upgraded to opset {onnx_opsets.OLDEST}")
        if not (schema := self.schema(op_type)):
            raise NotRepairable(f"the model's opset has no {op_type}")
        given = list(inputs)
        for position, formal in enumerate(schema.inputs):
            if formal.name in attributes:  # It is an attribute in some opsets, such as `axes`.
                given += [*[None] * (position - len(given)), attributes.pop(formal.name)]
        kinds = [schema.inputs[min(i, len(schema.inputs) - 1)].type_str for i in range(len(given))]
        dtypes = {k: x.dtype for k, x in zip(kinds, given, strict=True) if isinstance(x, Value)}
        names = [
            ""
            if x is None
            else (x if isinstance(x, Value) else self.constant(x, dtypes.get(k))).name
            for k, x in zip(kinds, given, strict=True)
        ]
        outputs = [self.fresh_name() for _ in range(output_count)]
        self.add(helper.make_node(op_type, names, outputs, **attributes))
        return [self.values[name] for name in outputs]

    def add(self, node: onnx.NodeProto) -> None:
        """Appends a node whose inputs are values of this graph."""
        inputs = [self.values[name] for name in node.input if name]
        reads_only_shape = node.op_type in ("Shape", "Size") and inputs[0].is_static
        is_constant = onnx_nodes.is_pure(node) and all(each.is_constant for each in inputs)
        types = self._infer(node)
        self.nodes.append(node)
        for name in filter(None, node.output):
            type_ = types.get(name, onnx.TypeProto())
            self.values[name] = Value(self, name, type_, is_constant, producer=node)
        if reads_only_shape:
            attributes = onnx_nodes.attributes(node)
            shape = np.array(inputs[0].shape, np.int64)
            sizes = shape[attributes.get("start") : attributes.get("end")]
            value = self.values[node.output[0]]
            contents = sizes if node.op_type == "Shape" else np.asarray(shape.prod())
            value.is_constant, value.tensor = True, numpy_helper.from_array(contents, value.name)

    def _infer(self, node: onnx.NodeProto) -> dict[str, onnx.TypeProto]:
        if not (schema := self.schema(node.op_type, node.domain)):
            return {}
        data = {}
        for position in onnx_nodes.shape_operands(node, schema):
            with contextlib.suppress(NotRepairable):
                name = node.input[position]
                data[name] = numpy_helper.from_array(self.values[name].array, name)
        types = {x: self.values[x].type for x in onnx_nodes.reads(node) if x in self.values}
        opsets = list(self.model.opset_import)
        with contextlib.suppress(*onnx_nodes.INFERENCE_ERRORS):
            return onnx.shape_inference.infer_node_outputs(
                schema, node, types, data, opset_imports=opsets
            )
        return {}

    def evaluate(self, value: Value) -> Array:
        """A constant's contents. ONNX Runtime computes those that aren't stored."""
        if not value.is_constant:
            raise NotRepairable("an operand that must be constant is computed from the inputs")
        if value.tensor is None:
            value.tensor = numpy_helper.from_array(self._compute(value), value.name)
        return numpy_helper.to_array(value.tensor, str(self.folder))

    def _compute(self, value: Value) -> Array:
        nodes: dict[int, onnx.NodeProto] = {}
        stored: dict[str, onnx.TensorProto] = {}
        pending = [value]
        while pending:
            each = pending.pop()
            if each.tensor is not None:
                stored[each.name] = numpy_helper.from_array(each.array, each.name)
            elif each.producer and id(each.producer) not in nodes:
                nodes[id(each.producer)] = each.producer
                pending += [self.values[name] for name in each.producer.input if name]
        output = onnx.ValueInfoProto(name=value.name)
        graph = helper.make_graph([*nodes.values()], "constant", [], [output], [*stored.values()])
        for node in graph.node:
            node.ClearField("name")  # ONNX Runtime refuses two that have one name.
            # Of a node with several outputs, some may be stored already.
            node.output[:] = [self.fresh_name() if name in stored else name for name in node.output]
        model = helper.make_model(
            graph, opset_imports=self.model.opset_import, ir_version=self.model.ir_version
        )
        model = onnx_exact.without_shortcuts(model)
        try:
            session = onnx_session.start(model.SerializeToString(), optimized=False)
            (result,) = session.run(None, {})
        except Exception as error:  # ONNX Runtime's exceptions have no other base class.
            raise NotRepairable(f"a constant can't be computed ({shorten(error)})") from error
        if not isinstance(result, np.ndarray):
            raise NotRepairable("a constant isn't a tensor")
        return result
