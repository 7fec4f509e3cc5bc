"""Random ONNX graphs. Each operator gets only the types for which ONNX Runtime has a kernel."""

import math
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from fuzz.drawing import Drawer, Operator, resized
from fuzz.graphs import Graph, Shape, Value
from iree_bench.base import arrays

_INTEGERS = "int8 uint8 int16 uint16 int32 uint32 int64 uint64"
_FLOATS = ("float16", "float32", "float64")
_COMMON = (*_FLOATS, "int32", "int64")


def _code(dtype: str) -> int:
    return helper.np_dtype_to_tensor_dtype(arrays.dtype_named(dtype))


class OnnxDrawer(Drawer):
    def first_input(self) -> Value:
        dtype = "float32" if self.chance(0.65) else self.pick(f"{_INTEGERS} bool float16 float64")
        return self.value(self.shape(), dtype)

    def operators(self) -> list[Operator]:
        return [
            *[self.convolution, self.matmul, self.scan] * 3,
            *[self.arithmetic, self.narrow_weight] * 2,
            *(self.pool, self.activation, self.normalization, self.reduction, self.attention),
            *(self.cast, self.quantized_matmul, self.select, self.arg_max),
            self.repeat,
            *(self.transpose, self.reshape, self.concatenation, self.slice, self.pad, self.gather),
        ]

    @staticmethod
    def serialize(graph: Graph) -> bytes:
        nodes = [
            helper.make_node(
                x.operator, [y.name for y in x.inputs], [x.output.name], **x.attributes
            )
            for x in graph.nodes
        ]
        inputs, outputs = (
            [helper.make_tensor_value_info(x.name, _code(x.dtype), x.shape) for x in side]
            for side in (graph.inputs, graph.outputs)
        )
        weights = [numpy_helper.from_array(np.asarray(x.data), x.name) for x in graph.constants]
        whole = helper.make_graph(nodes, "main", inputs, outputs, weights)
        model = helper.make_model(whole, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
        return bytes(model.SerializeToString())

    def _integers(self, values: Shape | int) -> Value:
        return self.constant(values, "int64")

    def _cast(self, x: Value, dtype: str) -> Value:
        return self.add("Cast", [x], self.value(x.shape, dtype), to=_code(dtype))

    def _slide(self, operator: str, x: Value, channels: int, groups: int = 0) -> Value:
        """A convolution if it has groups, and otherwise a pool."""
        batch, depth, *sizes = x.shape
        window = self.window(sizes, dilates=bool(groups))
        pads = [self.random.randrange(each) for each in window.kernel * 2]
        padded = [size + pads[at] + pads[len(sizes) + at] for at, size in enumerate(sizes)]
        like = self.shaped(x, [batch, channels, *window.positions(padded)])
        attributes: dict[str, Any] = {
            "kernel_shape": window.kernel,
            "strides": window.strides,
            "pads": pads,
        }
        if not groups:
            return self.add(operator, [x], like, rounds=operator != "MaxPool", **attributes)
        filters = [channels, depth // groups, *window.kernel]
        weights = self.weight(filters, x.dtype, math.prod(filters[1:]))
        inputs = [x, weights, *[self.weight([channels], x.dtype)] * self.chance(0.7)]
        attributes["dilations"] = window.dilations
        return self.add(operator, inputs, like, rounds=True, group=groups, **attributes)

    def convolution(self, x: Value) -> Value | None:
        if x.rank < 3 or x.dtype != "float32":
            return None
        depth = x.shape[1]
        groups = self.random.choice([1, 1, depth, 2 - depth % 2])
        channels = groups * (self.size(2) if groups == depth > 1 else self.size(33))
        return self._slide("Conv", x, channels, groups)

    def pool(self, x: Value) -> Value | None:
        if x.rank not in (3, 4) or x.dtype != "float32":
            return None
        return self._slide(self.pick("MaxPool AveragePool"), x, x.shape[1])

    def matmul(self, x: Value) -> Value | None:
        if x.rank < 2 or x.dtype not in _COMMON:
            return None
        batch, width = self.random.choice([[], x.shape[:-2]]), self.size()
        right = self.operand(x, [*batch, x.shape[-1], width], x.shape[-1])
        like = self.shaped(x, [*x.shape[:-1], width])
        return self.add("MatMul", [x, right], like, rounds=x.is_float)

    def attention(self, x: Value) -> Value | None:
        if x.rank < 2 or x.dtype != "float32":
            return None
        order = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
        keys = self.add("Tanh", [x], x, rounds=True)
        turned = self.shaped(x, [x.shape[axis] for axis in order])
        turned = self.add("Transpose", [keys], turned, perm=order)
        scores = self.add("MatMul", [keys, turned], self.shaped(x, [*x.shape[:-1], x.shape[-2]]))
        return self.add("MatMul", [self.add("Softmax", [scores], scores), x], x)

    def quantized_matmul(self, x: Value) -> Value | None:
        if x.rank < 2 or x.dtype != "float32" or not x.is_exact:
            return None
        dtype, width = self.pick("int8 uint8"), self.size()
        zero_point = self.constant(self.random.randint(0, 127), dtype)
        how = [self.constant(1 / 64, "float32"), zero_point]
        quantized = self.add("QuantizeLinear", [x, *how], self.value(x.shape, dtype))
        left = self.add("DequantizeLinear", [quantized, *how], x)
        weights = self.weight([x.shape[-1], width], "int8")
        scales = self.constant(self.rng.uniform(0.001, 0.01, width), "float32")
        right = self.add(
            "DequantizeLinear", [weights, scales], self.shaped(x, weights.shape), axis=1
        )
        like = self.shaped(x, [*x.shape[:-1], width])
        return self.add("MatMul", [left, right], like, rounds=True)

    def arithmetic(self, x: Value) -> Value:
        if x.dtype == "bool":
            operator = self.pick("And Or Xor")
        elif x.is_float:
            operator = self.pick("Add Sub Mul Max Min")
        else:
            extremes = "Max Min" if x.dtype in _COMMON else ""
            operator = self.pick(f"Add Sub Mul BitwiseAnd BitwiseXor {extremes}")
        inputs = self.random.sample([x, self.operand(x, self.broadcastable(x.shape))], 2)
        return self.add(operator, inputs, x, rounds=x.is_float and operator not in ("Max", "Min"))

    def activation(self, x: Value) -> Value | None:
        if x.dtype == "float32" and self.chance(0.6):
            operator = self.pick("Sigmoid Tanh Erf LeakyRelu HardSigmoid Softmax LogSoftmax")
            y = self.add(operator, [x], x, rounds=True)
            return self.add("Mul", [x, y], x) if self.chance(0.4) else y
        if x.is_float:
            return self.add(self.pick("Relu Abs Neg" + " Floor Ceil Round" * x.is_exact), [x], x)
        return self.add(self.pick("Abs Neg"), [x], x) if x.dtype.startswith("int") else None

    def normalization(self, x: Value) -> Value | None:
        if x.dtype != "float32" or x.shape[-1] < 3:
            return None
        scale, bias = (self.weight(x.shape[-1:], x.dtype) for _ in range(2))
        return self.add("LayerNormalization", [x, scale, bias], x, rounds=True, epsilon=0.01)

    def reduction(self, x: Value) -> Value | None:
        if x.dtype not in _COMMON:
            return None
        operator = "Reduce" + self.pick("Max Min" + " Sum Mean L2" * x.is_float)
        axes = self.axes(x)
        like = self.shaped(x, [1 if at in axes else size for at, size in enumerate(x.shape)])
        rounds = operator not in ("ReduceMax", "ReduceMin")
        y = self.add(operator, [x, self._integers(axes)], like, rounds=rounds)
        return self.add("Add", [x, y], x, rounds=x.is_float) if self.chance(0.6) else y

    def scan(self, x: Value) -> Value | None:
        if x.dtype not in _COMMON or x.dtype == "float16":
            return None
        return self.add("CumSum", [x, self._integers(self.axis(x))], x, rounds=x.is_float)

    def arg_max(self, x: Value) -> Value | None:
        if x.dtype not in ("float32", "int32", "int8", "uint8") or not x.is_exact:
            return None
        axis = self.axis(x)
        like = self.value(resized(x.shape, axis, 1), "int64")
        return self.add(self.pick("ArgMax ArgMin"), [x], like, axis=axis)

    def cast(self, x: Value) -> Value | None:
        if not x.is_exact:
            return None
        dtype = self.pick(f"{_INTEGERS} bool float32 float32 float32 float64")
        if x.is_float and "int" in dtype:  # What doesn't fit is undefined.
            limits = [self.constant(each, x.dtype) for each in (-100 * (dtype[0] == "i"), 100)]
            scaled = self.add("Mul", [x, self.constant(16, x.dtype)], x)
            x = self.add("Clip", [scaled, *limits], self.value(x.shape, x.dtype, limit=100))
        return self._cast(x, dtype) if dtype != x.dtype else None

    def narrow_weight(self, x: Value) -> Value | None:
        """It is stored in fewer bits, or is rounded to them in the graph."""
        if x.dtype != "float32":
            return None
        narrow, shape = self.pick("bfloat16 bfloat16 float16"), self.broadcastable(x.shape)
        if self.chance(0.5):
            weight = self.weight(shape, narrow)
        else:
            weight = self._cast(self.weight(shape, x.dtype), narrow)
        return self.add("Mul", [x, self._cast(weight, x.dtype)], x, rounds=True)

    def select(self, x: Value) -> Value | None:
        other = self.operand(x, x.shape)
        if x.dtype not in _COMMON or not (x.is_exact and other.is_exact):
            return None
        operator = self.pick("Less Greater Equal LessOrEqual")
        mask = self.add(operator, [x, other], self.value(x.shape, "bool"))
        if self.chance(0.25):
            return mask
        return self.add("Where", [mask, x, self.operand(x, self.broadcastable(x.shape))], x)

    def transpose(self, x: Value) -> Value:
        order = self.order(x)
        like = self.shaped(x, [x.shape[axis] for axis in order])
        return self.add("Transpose", [x], like, perm=order)

    def reshape(self, x: Value) -> Value:
        shape = self.other_shape(x)
        return self.add("Reshape", [x, self._integers(shape)], self.shaped(x, shape))

    def concatenation(self, x: Value) -> Value:
        axis = self.axis(x)
        parts = [x, self.operand(x, resized(x.shape, axis, self.size(8)))]
        parts += [self.random.choice([x, self.operand(x, x.shape)])] * self.chance(0.5)
        self.random.shuffle(parts)
        like = self.shaped(x, resized(x.shape, axis, sum(each.shape[axis] for each in parts)))
        return self.add("Concat", parts, like, axis=axis)

    def slice(self, x: Value) -> Value:
        axis, step = self.axis(x), self.random.choice([1, 1, 2, 3, -1, -2])
        start, end = self.random.randrange((x.shape[axis] + 1) // 2), x.shape[axis]
        if step < 0 and end > 1:
            start, end = end - 1, min(start, end - 2)
        else:
            step = abs(step)
        bounds = [self._integers([each]) for each in (start, end, axis, step)]
        like = self.shaped(x, resized(x.shape, axis, len(range(start, end, step))))
        return self.add("Slice", [x, *bounds], like)

    def repeat(self, x: Value) -> Value | None:
        if x.dtype not in ("float32", "int32", "int8", "uint8"):
            return None
        axis, times = self.axis(x), self.random.randint(2, 3)
        like = self.shaped(x, resized(x.shape, axis, times * x.shape[axis]))
        return self.add("Tile", [x, self._integers(resized([1] * x.rank, axis, times))], like)

    def pad(self, x: Value) -> Value | None:
        if x.dtype not in (*_COMMON, "int8", "uint8"):
            return None
        pads = [self.random.choice([0, 0, 1, 2]) for _ in range(2 * x.rank)]
        shape = [size + pads[at] + pads[x.rank + at] for at, size in enumerate(x.shape)]
        inputs = [x, self._integers(pads), self.weight([], x.dtype)]
        return self.add("Pad", inputs, self.shaped(x, shape))

    def gather(self, x: Value) -> Value:
        axis, size = self.axis(x), self.size(17)
        dtype, limit = self.pick("int32 int64"), x.shape[axis]
        if self.chance(0.5):
            places = self.value([size], dtype, limit=limit)
        else:
            places = self.constant(self.rng.integers(-limit, limit, size), dtype)
        like = self.shaped(x, resized(x.shape, axis, size))
        return self.add("Gather", [x, places], like, axis=axis)
