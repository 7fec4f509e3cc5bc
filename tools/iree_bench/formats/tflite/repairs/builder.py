"""Writes TFLite operators, and works out their shapes."""

import dataclasses
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from iree_bench.base.arrays import Array
from iree_bench.formats import repairing
from iree_bench.formats.repairing import NotRepairable
from iree_bench.formats.tflite.graph import Graph

_OPTIONS = {"ADD": "Add", "DIV": "Div", "MUL": "Mul", "SUB": "Sub"}
_COMPARISONS = ("EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "NOT_EQUAL")
_ACTIVATIONS = {1: "RELU", 2: "RELU_N1_TO_1", 3: "RELU6", 4: "TANH"}
_TYPES_OF_NUMPY = {
    number
    for name, number in vars(schema.TensorType).items()
    if re.fullmatch(r"BOOL|(COMPLEX|FLOAT|U?INT)(8|16|32|64|128)", name)
}


@dataclasses.dataclass(frozen=True, eq=False)
class Value(repairing.Value):
    builder: "Builder"
    index: int

    def combine(self, function: str, /, *operands: Any) -> "Value":
        if function == "where":
            return self.builder.where(*operands)
        return self.builder.elementwise(function.upper(), *operands)

    def __and__(self, other: Any) -> "Value":
        return self.combine("logical_and", self, other)

    def equals(self, other: Any) -> "Value":
        return self.combine("equal", self, other)

    def maximum(self, other: Any) -> "Value":
        return self.combine("maximum", self, other)

    def minimum(self, other: Any) -> "Value":
        return self.combine("minimum", self, other)

    @property
    def tensor(self) -> Any:
        return self.builder.graph.main.tensors[self.index]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape or ())

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.tensor.type not in _TYPES_OF_NUMPY:
            raise NotRepairable("it has a type that NumPy lacks")
        return self.builder.graph.dtype(self.tensor)

    @property
    def is_quantized(self) -> bool:
        return bool(self.builder.graph.scale(self.index))

    @property
    def array(self) -> Array:
        if (contents := self.builder.graph.contents(self.tensor)) is None:
            raise NotRepairable("an operand that must be constant is computed from the inputs")
        return contents

    @property
    def real(self) -> "Value":
        """The values in float32 that a quantized tensor stands for."""
        if not self.is_quantized:
            return self
        if self.builder.graph.is_constant(self.index):
            return self.builder.constant(self.builder.graph.dequantized(self.index), np.float32)
        return self.builder.emit("DEQUANTIZE", [self], self.shape, np.float32)

    def apply(self, name: str) -> "Value":
        return self.builder.elementwise(name, self)

    def activated(self, function: int) -> "Value":
        if function and function not in _ACTIVATIONS:
            raise NotRepairable("its activation is the sign bit")
        return self.apply(_ACTIVATIONS[function]) if function else self

    def cast(self, dtype: Any) -> "Value":
        return self if self.dtype == dtype else self.builder.emit("CAST", [self], self.shape, dtype)

    def _moved(
        self, name: str, operands: list[Any], shape: Sequence[int], options: Any = None
    ) -> "Value":
        given = [
            x if isinstance(x, Value) else self.builder.constant(x, np.int32) for x in operands
        ]
        return self.builder.emit(name, [self, *given], shape, self, options)

    def reshape(self, *shape: int) -> "Value":
        sizes = np.broadcast_to(0, self.shape).reshape(shape).shape
        return self if sizes == self.shape else self._moved("RESHAPE", [sizes], sizes)

    def transpose(self, *axes: int) -> "Value":
        return self._moved("TRANSPOSE", [axes], [self.shape[axis] for axis in axes])

    def slice(self, axis: int, start: int, end: int) -> "Value":
        starts, sizes = [0] * self.rank, list(self.shape)
        starts[axis], sizes[axis] = start, end - start
        return self._moved("SLICE", [starts, sizes], sizes)

    def at(self, index: int, axis: int = 0) -> "Value":
        """The slice at one index, without that axis."""
        return self.slice(axis, index, index + 1).reshape(*np.delete(self.shape, axis))

    def take(self, indices: Any, axis: int) -> "Value":
        sizes = indices.shape if isinstance(indices, Value) else np.shape(indices)
        shape = *self.shape[:axis], *sizes, *self.shape[axis + 1 :]
        if not isinstance(indices, Value) and np.array_equal(indices, np.arange(self.shape[axis])):
            return self
        return self._moved("GATHER", [indices], shape, schema.GatherOptionsT(axis))

    def reduce(self, name: str, axis: int) -> "Value":
        """Keeps the axis, with a size of one."""
        shape = list(self.shape)
        shape[axis] = 1
        return self._moved(name, [[axis % self.rank]], shape, schema.ReducerOptionsT(True))

    def dense(self, weights: "Value") -> "Value":
        """The product with the transpose of a matrix."""
        rows, width = math.prod(self.shape[:-1]), weights.shape[0]
        inputs = [
            self.reshape(rows, -1),
            weights,
            self.builder.constant(np.zeros(width), self.dtype),
        ]
        options = schema.FullyConnectedOptionsT()
        product = self.builder.emit("FULLY_CONNECTED", inputs, [rows, width], self, options)
        return product.reshape(*self.shape[:-1], width)


class Builder:
    def __init__(self, graph: Graph, driver: repairing.Driver) -> None:
        self.graph, self.driver = graph, driver

    def constant(self, values: Any, dtype: Any) -> Value:
        array = np.asarray(values).astype(dtype)
        return Value(self, self.graph.add_constant(array, _type_number(array.dtype)))

    def constant_like(self, values: Any, like: Value) -> Value:
        """Real values, in the type and the quantization of another tensor."""
        if like.is_quantized:
            quantization = like.tensor.quantization
            values = np.round(np.divide(values, quantization.scale[0])) + quantization.zeroPoint[0]
        constant = self.constant(values, like.dtype)
        constant.tensor.quantization = like.tensor.quantization if like.is_quantized else None
        return constant

    def tensor(self, shape: Sequence[int], like: Any) -> Value:
        """`like` is a dtype, or a value whose type and quantization it gets."""
        # The converter makes its name its location.
        tensor = schema.TensorT([*map(int, shape)], name=self.driver.name.encode(), hasRank=True)
        if isinstance(like, Value):
            tensor.type, tensor.quantization = like.tensor.type, like.tensor.quantization
        else:
            tensor.type = _type_number(np.dtype(like))
        return Value(self, self.graph.add_tensor(tensor))

    def write(self, name: str, inputs: Sequence[Value], output: Value, options: Any = None) -> None:
        code, indices = getattr(schema.BuiltinOperator, name), [each.index for each in inputs]
        self.add(self.graph.operator(code, indices, output.index, options))

    def add(self, operator: Any) -> None:
        self.driver.written.append(operator)

    def emit(
        self,
        name: str,
        inputs: Sequence[Value],
        shape: Sequence[int],
        like: Any,
        options: Any = None,
    ) -> Value:
        self.write(name, inputs, output := self.tensor(shape, like), options)
        return output

    def elementwise(self, name: str, *operands: Any) -> Value:
        first = next(each for each in operands if isinstance(each, Value))
        inputs = [x if isinstance(x, Value) else self.constant_like(x, first) for x in operands]
        options = getattr(schema, f"{_OPTIONS[name]}OptionsT")() if name in _OPTIONS else None
        shape = np.broadcast_shapes(*(each.shape for each in inputs))
        return self.emit(name, inputs, shape, bool if name in _COMPARISONS else first, options)

    def where(self, condition: Any, then: Any, otherwise: Any) -> Value:
        like = then if isinstance(then, Value) else otherwise
        inputs = [condition if isinstance(condition, Value) else self.constant(condition, bool)]
        inputs += [
            x if isinstance(x, Value) else self.constant_like(x, like) for x in (then, otherwise)
        ]
        shape = np.broadcast_shapes(*(each.shape for each in inputs))
        # The converter broadcasts only between tensors of one rank.
        inputs = [x.reshape(*[1] * (len(shape) - x.rank), *x.shape) for x in inputs]
        return self.emit("SELECT_V2", inputs, shape, like)

    def concatenate(self, values: Sequence[Value], axis: int) -> Value:
        shape = list(values[0].shape)
        shape[axis] = sum(each.shape[axis] for each in values)
        return self.emit(
            "CONCATENATION", values, shape, values[0], schema.ConcatenationOptionsT(axis)
        )

    def stack(self, values: Sequence[Value], axis: int) -> Value:
        shape = np.insert(np.array(values[0].shape, int), axis, 1)
        return self.concatenate([each.reshape(*shape) for each in values], axis)


def _type_number(dtype: np.dtype[Any]) -> int:
    return int(getattr(schema.TensorType, dtype.name.upper()))
