"""Random TFLite graphs, in floats, plain integers and each quantized type."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from fuzz.drawing import Drawer, Operator, Window, resized
from fuzz.graphs import Graph, Quantization, Shape, Value
from iree_bench.base import arrays
from operators.tflite_builder import Builder

_BYTES = ("int8", "uint8")
_LAYER_TYPES = ("float32", *_BYTES, "int16")
_SAME, _VALID = schema.Padding.SAME, schema.Padding.VALID
_FUSED = schema.ActivationFunctionType
_ACTIVATIONS = [_FUSED.NONE, _FUSED.NONE, _FUSED.RELU, _FUSED.RELU6]


def _scale(x: Value) -> float:
    assert x.quantization
    return x.quantization.scales[0]


class TfliteDrawer(Drawer):
    def first_input(self) -> Value:
        dtype = self.pick("float32 " * 4 + "int8 " * 6 + "uint8 uint8 int16 int32 int64")
        shape = self.shape()[-4:] if self.chance(0.4) else [*map(self.size, [2, 12, 13, 17])]
        return self._activations(shape, dtype, 1 / 64)

    def operators(self) -> list[Operator]:
        return [
            *[self.convolution, self.dense, self.arithmetic] * 3,
            *(self.depthwise, self.depthwise, self.pool, self.activation, self.reduction),
            *(self.convert, self.peak, self.select),
            *(self.transpose, self.reshape, self.concatenation, self.slice, self.pad, self.gather),
        ]

    @staticmethod
    def serialize(graph: Graph) -> bytes:
        builder, indices = Builder(), {}
        for x in [*graph.inputs, *graph.constants, *(node.output for node in graph.nodes)]:
            scales, zero_point, axis = x.quantization or (None, 0, 0)
            indices[x] = builder.tensor(x.name, x.shape, x.dtype, scales, zero_point, x.data)
            if axis:
                builder.graph.tensors[-1].quantization.quantizedDimension = axis
        for node in graph.nodes:
            code, inputs = getattr(schema.BuiltinOperator, node.operator), node.inputs
            options = node.attributes.get("options")
            builder.operator(code, [indices[x] for x in inputs], indices[node.output], options)
        return builder.export(
            [indices[x] for x in graph.inputs], [indices[x] for x in graph.outputs]
        )

    def _activations(self, shape: Shape, dtype: str, scale: float) -> Value:
        """If its type is a quantized one, its scale is near this one."""
        if dtype not in (*_BYTES, "int16"):
            return self.value(shape, dtype)
        lowest, highest = map(int, arrays.limits(arrays.dtype_named(dtype)))
        middle = (lowest + highest + 1) // 2
        zero_point = self.random.choice([lowest, middle, self.random.randint(lowest, highest)])
        scale *= self.random.choice([1, self.random.uniform(0.5, 2)])
        quantization = Quantization((scale,), zero_point * (dtype != "int16"))
        return self.value(shape, dtype, quantization=quantization)

    def _rescaled(self, x: Value, shape: Shape) -> Value:
        return self._activations(shape, x.dtype, _scale(x) if x.quantization else 0)

    def _integers(self, values: Sequence[Any] | int) -> Value:
        return self.constant(values, "int32")

    def _layer(
        self, operator: str, x: Value, filters: Shape, axis: int, shape: Shape, options: Any
    ) -> Value:
        """`axis` is that of the output's channels in the filters."""
        channels = filters[axis]
        fan_in = math.prod(filters) // channels
        options.fusedActivationFunction = self.random.choice(_ACTIVATIONS)
        if x.is_float:
            weights = self.weight(filters, self.pick("float32 float32 float16"), fan_in)
            if weights.dtype == "float16":
                weights = self.add("DEQUANTIZE", [weights], self.value(filters, "float32"))
            bias = self.weight([channels], x.dtype)
        else:
            is_unsigned, scale = x.dtype == "uint8", 1 / 64 / math.sqrt(fan_in)
            count = 1 if is_unsigned or operator == "FULLY_CONNECTED" else channels
            scales = self.rng.uniform(scale / 2, scale, count).astype(np.float32)
            zero_point = self.random.randint(90, 160) * is_unsigned
            values = self.rng.integers(-127, 128, filters) + 128 * is_unsigned
            how = Quantization(tuple(scales.tolist()), zero_point, axis * (count > 1))
            weights = self.constant(values, "uint8" if is_unsigned else "int8", how)
            bias = self.constant(
                self.rng.integers(-3000, 3000, channels),
                "int64" if x.dtype == "int16" else "int32",
                Quantization(tuple((scales * np.float32(_scale(x))).tolist())),
            )
        like = self._rescaled(x, shape)
        return self.add(operator, [x, weights, bias], like, rounds=x.is_float, options=options)

    def _slide(self, x: Value, options: Any, *, dilates: bool) -> tuple[Window, list[int]]:
        """Fills in the options. Returns the output's shape too, without its channels."""
        window = self.window(sizes := x.shape[1:3], dilates=dilates)
        options.strideH, options.strideW = window.strides
        options.padding = self.random.choice([_SAME, _VALID])
        if dilates:
            options.dilationHFactor, options.dilationWFactor = window.dilations
        if options.padding == _SAME:
            sizes = [size + span - 1 for size, span in zip(sizes, window.spans, strict=True)]
        return window, [x.shape[0], *window.positions(sizes)]

    def convolution(self, x: Value) -> Value | None:
        if x.rank != 4 or x.dtype not in _LAYER_TYPES:
            return None
        window, shape = self._slide(x, options := schema.Conv2DOptionsT(), dilates=True)
        filters = [self.size(33), *window.kernel, x.shape[3]]
        return self._layer("CONV_2D", x, filters, 0, [*shape, filters[0]], options)

    def depthwise(self, x: Value) -> Value | None:
        if x.rank != 4 or x.dtype not in _LAYER_TYPES:
            return None
        options = schema.DepthwiseConv2DOptionsT(depthMultiplier=self.size(2))
        window, shape = self._slide(x, options, dilates=True)
        filters = [1, *window.kernel, x.shape[3] * options.depthMultiplier]
        return self._layer("DEPTHWISE_CONV_2D", x, filters, 3, [*shape, filters[3]], options)

    def dense(self, x: Value) -> Value | None:
        if x.dtype not in _LAYER_TYPES:
            return None
        filters = [self.size(), x.shape[-1]]
        shape = [math.prod(x.shape[:-1]), filters[0]]
        return self._layer("FULLY_CONNECTED", x, filters, 0, shape, schema.FullyConnectedOptionsT())

    def pool(self, x: Value) -> Value | None:
        if x.rank != 4 or x.dtype not in _LAYER_TYPES:
            return None
        window, shape = self._slide(x, options := schema.Pool2DOptionsT(), dilates=False)
        options.filterHeight, options.filterWidth = window.kernel
        operator = self.pick("MAX_POOL_2D AVERAGE_POOL_2D")
        like, rounds = self.shaped(x, [*shape, x.shape[3]]), operator != "MAX_POOL_2D"
        return self.add(operator, [x], like, rounds=rounds and x.is_float, options=options)

    def arithmetic(self, x: Value) -> Value:
        inputs = self.random.sample([x, self.operand(x, self.broadcastable(x.shape))], 2)
        # LiteRT's sums and products of plain integers don't wrap.
        operator = self.pick("MAXIMUM MINIMUM" + " ADD ADD SUB MUL" * (x.dtype in _LAYER_TYPES))
        if operator in ("MAXIMUM", "MINIMUM"):
            return self.add(operator, inputs, x)
        options = getattr(schema, f"{operator.capitalize()}OptionsT")()
        options.potScaleInt16 = False
        like = self._rescaled(x, x.shape)
        return self.add(operator, inputs, like, rounds=x.is_float, options=options)

    def activation(self, x: Value) -> Value | None:
        if x.dtype not in ("float32", "int8"):
            return None
        operator = self.pick("RELU RELU6 LOGISTIC TANH SOFTMAX HARD_SWISH LEAKY_RELU")
        options = {
            "LEAKY_RELU": schema.LeakyReluOptionsT(alpha=0.2),
            "SOFTMAX": schema.SoftmaxOptionsT(beta=1.0),
        }.get(operator)
        fixed = {"TANH": Quantization((1 / 128,))}
        fixed |= dict.fromkeys(["LOGISTIC", "SOFTMAX"], Quantization((1 / 256,), -128))
        like = self._rescaled(x, x.shape)
        if x.quantization and operator in fixed:
            like = self.value(x.shape, x.dtype, quantization=fixed[operator])
        rounds = x.is_float and not operator.startswith("RELU")
        return self.add(operator, [x], like, rounds=rounds, options=options)

    def reduction(self, x: Value) -> Value:
        operator = self.pick(
            "REDUCE_MAX REDUCE_MIN" + " MEAN SUM" * (x.dtype in ("float32", "int8"))
        )
        axes, rounds = self.axes(x), operator in ("MEAN", "SUM")
        shape = [1 if at in axes else size for at, size in enumerate(x.shape)]
        like = self._rescaled(x, shape) if rounds else self.shaped(x, shape)
        options = schema.ReducerOptionsT(keepDims=True)
        return self.add(operator, [x, self._integers(axes)], like, rounds=rounds, options=options)

    def convert(self, x: Value) -> Value | None:
        if not x.is_exact:
            return None
        if x.is_float:
            like = self._activations(x.shape, self.pick("int8 int8 uint8 int16"), 1 / 64)
            return self.add("QUANTIZE", [x], like, rounds=True)
        if x.dtype in _BYTES and self.chance(0.6):
            like = self._activations(x.shape, self.pick("int8 uint8"), _scale(x))
            return self.add("QUANTIZE", [x], like)
        if x.quantization:
            # A sum may be rounded the other way, and a float's tolerance allows for no such step.
            return None
        return self.add("CAST", [x], self.value(x.shape, "float32"))

    def peak(self, x: Value) -> Value | None:
        """Looks up a row by an arg-max, as a pose decoder does."""
        if x.dtype not in ("float32", *_BYTES) or x.rank < 2:
            return None
        scores, axis = self.shaped(x, x.shape), self.axis(x)
        kept = [*x.shape[:axis], *x.shape[axis + 1 :]]
        options = schema.ArgMaxOptionsT(outputType=schema.TensorType.INT32)
        like = self.value(kept, "int32", limit=x.shape[axis])
        places = self.add("ARG_MAX", [scores, self._integers(axis)], like, options=options)
        table = self.operand(x, [x.shape[axis], self.size(5)])
        like = self.shaped(x, [*kept, table.shape[1]])
        return self.add("GATHER", [table, places], like, options=schema.GatherOptionsT())

    def select(self, x: Value) -> Value | None:
        if x.quantization:
            return None
        compared = [self.shaped(x, x.shape), self.weight(self.broadcastable(x.shape), x.dtype)]
        mask = self.add(self.pick("LESS GREATER_EQUAL"), compared, self.value(x.shape, "bool"))
        return self.add("SELECT_V2", [mask, x, self.operand(x, x.shape)], x)

    def transpose(self, x: Value) -> Value:
        order = self.order(x)
        like = self.shaped(x, [x.shape[axis] for axis in order])
        return self.add("TRANSPOSE", [x, self._integers(order)], like)

    def reshape(self, x: Value) -> Value:
        shape = self.other_shape(x)
        return self.add("RESHAPE", [x, self._integers(shape)], self.shaped(x, shape))

    def concatenation(self, x: Value) -> Value:
        axis, size = self.axis(x), self.size(8)
        parts = self.random.sample([x, self.operand(x, resized(x.shape, axis, size))], 2)
        like = self.shaped(x, resized(x.shape, axis, x.shape[axis] + size))
        options = schema.ConcatenationOptionsT(axis=axis)
        return self.add("CONCATENATION", parts, like, options=options)

    def slice(self, x: Value) -> Value:
        starts = [self.random.randrange((size + 1) // 2) for size in x.shape]
        steps = [self.random.choice([1, 1, 2]) for _ in x.shape]
        shape = [len(range(*each)) for each in zip(starts, x.shape, steps, strict=True)]
        inputs = [x, *map(self._integers, [starts, x.shape, steps])]
        options = schema.StridedSliceOptionsT()
        return self.add("STRIDED_SLICE", inputs, self.shaped(x, shape), options=options)

    def pad(self, x: Value) -> Value:
        pads = [[self.random.choice([0, 0, 1, 2]) for _ in range(2)] for _ in x.shape]
        shape = [size + sum(ends) for size, ends in zip(x.shape, pads, strict=True)]
        return self.add("PAD", [x, self._integers(pads)], self.shaped(x, shape))

    def gather(self, x: Value) -> Value:
        axis, size = self.axis(x), self.size(17)
        if self.chance(0.5):
            places = self.value([size], "int32", limit=x.shape[axis])
        else:
            places = self._integers(self.rng.integers(x.shape[axis], size=size).tolist())
        like = self.shaped(x, resized(x.shape, axis, size))
        return self.add("GATHER", [x, places], like, options=schema.GatherOptionsT(axis=axis))
