"""Writes a one-operator TFLite model, in float or quantized, from what its operands are."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from iree_bench.base.process import stderr_discarded
from operators.tflite_builder import Builder

Quantization = tuple[float, int]  # A scale and a zero point.
Range = tuple[float, float]


@dataclasses.dataclass(frozen=True)
class Input:
    """An input of the model. Without a dtype, it has the case's."""

    shape: Sequence[int]
    range: Range = (-2, 2)
    dtype: str | None = None


@dataclasses.dataclass(frozen=True)
class Weights:
    shape: Sequence[int]
    is_bias: bool = False


@dataclasses.dataclass(frozen=True)
class State:
    shape: Sequence[int]


@dataclasses.dataclass(frozen=True)
class Constant:
    """Without a dtype, it has the case's. A plain list or number stands for one of int32."""

    values: npt.ArrayLike
    dtype: str | None = None


@dataclasses.dataclass(frozen=True)
class Operation:
    operands: Sequence[Any]
    options: Any = None
    # Each output's dtype, or None for the case's.
    outputs: Sequence[str | None] = (None,)
    # The output's range if the operator fixes it. "same" is that of the first input.
    output_range: Range | str | None = None
    # Adds other operators or subgraphs, once this operator is written.
    finish: Callable[[Builder], None] | None = None


def _quantization(range_: Range, dtype: str) -> Quantization:
    low, high = min(range_[0], 0), max(range_[1], 1e-3)
    if dtype == "int16":
        return max(-low, high) / 32768, 0
    scale = (high - low) / 256
    return scale, int(np.clip(round(-128 - low / scale), -128, 127))


class _Writer:
    def __init__(self, dtype: str) -> None:
        self.builder, self.dtype = Builder(), dtype
        self.inputs: dict[int, Range] = {}  # In the values that the tensor stores.
        self._rng = np.random.default_rng(0)

    def activation(self, name: str, shape: Sequence[int], range_: Range, **kwargs: Any) -> int:
        quantization = () if self.dtype == "float32" else _quantization(range_, self.dtype)
        return self.builder.tensor(name, shape, self.dtype, *quantization, **kwargs)

    def _stored(self, values: Any, range_: Range) -> Any:
        if self.dtype == "float32":
            return values
        (scale, zero), limits = _quantization(range_, self.dtype), np.iinfo(self.dtype)
        return np.clip(np.round(np.divide(values, scale)) + zero, limits.min, limits.max)

    def _weights(self, name: str, weights: Weights) -> int:
        values = self._rng.uniform(-0.5, 0.5, weights.shape)
        if self.dtype == "float32":
            return self.builder.tensor(name, weights.shape, data=values)
        bias_type = "int32" if self.dtype == "int8" else "int64"
        scale = _quantization((-2, 2), self.dtype)[0] / 250 if weights.is_bias else 1 / 250
        dtype = bias_type if weights.is_bias else "int8"
        return self.builder.tensor(name, weights.shape, dtype, scale, data=np.round(values / scale))

    def operand(self, name: str, operand: Any) -> int:
        match operand:
            case None:
                return -1
            case Input(shape, range_, None):
                index = self.activation(name, shape, range_)
                self.inputs[index] = tuple(map(float, self._stored(range_, range_)))  # type: ignore[assignment]
            case Input(shape, range_, str(dtype)):
                self.inputs[index := self.builder.tensor(name, shape, dtype)] = range_
            case Weights():
                index = self._weights(name, operand)
            case State(shape):
                index = self.activation(name, shape, (-1, 1))
                self.builder.graph.tensors[index].isVariable = True
            case Constant(values, None):
                stored = self._stored(values, (-2, 2))
                index = self.activation(name, np.shape(values), (-2, 2), data=stored)
            case Constant(values, str(dtype)):
                index = self.builder.tensor(name, np.shape(values), dtype, data=values)
            case _:
                index = self.operand(name, Constant(operand, "int32"))
        return index


def _write(
    operator: str, operation: Operation, dtype: str, seen: Sequence[npt.NDArray[Any]]
) -> tuple[bytes, dict[int, Range]]:
    """`seen` has each output of the model in float, which gives its shape and its range."""
    writer, outputs = _Writer(dtype), []
    builder = writer.builder
    inputs = [writer.operand(f"in{i}", each) for i, each in enumerate(operation.operands)]
    for number, (own_type, values) in enumerate(zip(operation.outputs, seen, strict=True)):
        if own_type:
            outputs.append(builder.tensor(f"out{number}", values.shape, own_type))
            continue
        range_ = operation.output_range or (float(values.min()), float(values.max()))
        given = range_ if isinstance(range_, tuple) else (-2, 2)
        outputs.append(writer.activation(f"out{number}", values.shape, given))
    builder.operator(getattr(schema.BuiltinOperator, operator), inputs, -1, operation.options)
    builder.graph.operators[-1].outputs = outputs
    builder.model.operatorCodes[-1].version = 2 if operator == "BROADCAST_TO" else 1  # It has no 1.
    builder.graph.inputs, builder.graph.outputs = list(writer.inputs), outputs
    if operation.finish:
        operation.finish(builder)
    return builder.serialize(), writer.inputs


def _run(contents: bytes, ranges: dict[int, Range]) -> list[npt.NDArray[Any]] | None:
    """None if LiteRT has no kernel for it."""
    rng, kernels = np.random.default_rng(0), OpResolverType.BUILTIN_REF
    try:
        with stderr_discarded():
            interpreter = Interpreter(model_content=contents, experimental_op_resolver_type=kernels)
            interpreter.allocate_tensors()
            for each in interpreter.get_input_details():
                values = rng.uniform(*ranges[each["index"]], each["shape"])
                interpreter.set_tensor(each["index"], np.asarray(values, each["dtype"]))
            interpreter.invoke()
        return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]
    except (RuntimeError, ValueError):
        return None


def models(operator: str, operation: Operation) -> dict[str, tuple[bytes, list[Range]]]:
    """The model and its inputs' ranges, in float and in each quantized type that LiteRT runs."""
    unshaped, unknown = ([np.zeros(shape)] * len(operation.outputs) for shape in [(), (2, 6)])
    seen = _run(*_write(operator, operation, "float32", unshaped))
    has_activations = any(isinstance(x, Input) and not x.dtype for x in operation.operands)
    found = {}
    for dtype in ("float32", "int8", "int16") if seen and has_activations else ("float32",):
        contents, ranges = _write(operator, operation, dtype, seen or unknown)
        if dtype == "float32" or _run(contents, ranges):
            found[dtype] = contents, list(ranges.values())
    return found
