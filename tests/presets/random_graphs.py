"""Seeded models whose operators, shapes and sharing of tensors are all drawn at random."""

import math
import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper

SIZES = [1, 2, 3, 5, 7, 8, 12, 17, 24, 33, 70]
MOST_ELEMENTS = 40_000


class OnnxGraph:
    """Each method that takes a tensor adds a node to it, and returns its name and shape."""

    def __init__(self, seed):
        self.random, self.values = random.Random(seed), np.random.default_rng(seed)
        self.nodes, self.weights, self.inputs = [], [], []

    def size(self, most=70):
        return self.random.choice([each for each in SIZES if each <= most])

    def constant(self, array):
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def weight(self, *shape, fan_in=1):
        return self.constant(self.values.normal(size=shape, scale=fan_in**-0.5).astype("f4"))

    def input(self, shape):
        name = f"x{len(self.inputs)}"
        self.inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def operand(self, *shape, fan_in=1):
        return (
            self.input(shape) if self.random.random() < 0.3 else self.weight(*shape, fan_in=fan_in)
        )

    def node(self, operator, *inputs, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def window(self, sizes, dilates):
        kernel = [self.random.randint(1, min(4, size)) for size in sizes]
        strides = [self.random.randint(1, 2) for _ in sizes]
        pads = [self.random.randrange(each) for each in kernel * 2]
        gaps = [1 + (dilates and size > 8 and self.random.random() < 0.3) for size in sizes]
        spans = zip(sizes, pads, pads[len(sizes) :], kernel, gaps, strides, strict=False)
        result = [(size + a + b - (k - 1) * gap - 1) // by + 1 for size, a, b, k, gap, by in spans]
        attributes = {"kernel_shape": kernel, "strides": strides, "pads": pads}
        return result, attributes | ({"dilations": gaps} if dilates else {})

    def convolution(self, x, shape):
        if len(shape) not in (3, 4):
            return None
        batch, depth, *sizes = shape
        groups = self.random.choice([1, 1, depth, 2 - depth % 2])
        channels = depth if groups == depth > 1 else groups * self.size(33)
        result, attributes = self.window(sizes, dilates=True)
        filters = [channels, depth // groups, *attributes["kernel_shape"]]
        weights = self.weight(*filters, fan_in=math.prod(filters[1:]))
        y = self.node("Conv", x, weights, self.weight(channels), group=groups, **attributes)
        return y, [batch, channels, *result]

    def pool(self, x, shape):
        if len(shape) != 4:
            return None
        result, attributes = self.window(shape[2:], dilates=False)
        return self.node("MaxPool", x, **attributes), [*shape[:2], *result]

    def matmul(self, x, shape):
        if len(shape) < 2:
            return None
        batch, width = self.random.choice([[], shape[:-2]]), self.size()
        right = self.operand(*batch, shape[-1], width, fan_in=shape[-1])
        return self.node("MatMul", x, right), [*shape[:-1], width]

    def gram(self, x, shape):
        if len(shape) < 2:
            return None
        order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
        product = self.node("MatMul", x, self.node("Transpose", x, perm=order))
        return self.node("Softmax", self.node("Tanh", product)), [*shape[:-1], shape[-2]]

    def arithmetic(self, x, shape):
        other = [self.random.choice([1, size, size]) for size in shape]
        operator = self.random.choice(["Add", "Mul", "Sub", "Max"])
        return self.node(operator, self.operand(*other), x), shape

    def activation(self, x, shape):
        y = self.node(self.random.choice(["Relu", "Sigmoid", "Erf", "Softmax"]), x)
        return self.node(self.random.choice(["Mul", "Add"]), x, y), shape

    def reduction(self, x, shape):
        axes = self.random.sample(range(len(shape)), self.random.randint(1, min(2, len(shape))))
        y = self.node(self.random.choice(["ReduceMean", "ReduceMax", "ReduceMin"]), x, axes=axes)
        return self.node("Sub", x, y), shape

    def transpose(self, x, shape):
        order = self.random.sample(range(len(shape)), len(shape))
        return self.node("Transpose", x, perm=order), [shape[axis] for axis in order]

    def reshape(self, x, shape):
        rest, sizes = math.prod(shape), []
        for _ in range(self.random.randint(1, 3)):
            sizes.append(self.random.choice([n for n in range(1, 40) if rest % n == 0]))
            rest //= sizes[-1]
        return self.node("Reshape", x, self.constant([*sizes, rest])), [*sizes, rest]

    def resized(self, shape, axis, size):
        return [*shape[:axis], size, *shape[axis + 1 :]]

    def concatenation(self, x, shape):
        axis, size = self.random.randrange(len(shape)), self.size(8)
        parts = [x, self.operand(*self.resized(shape, axis, size)), self.node("Relu", x)]
        y = self.node("Concat", *self.random.sample(parts, 3), axis=axis)
        return y, self.resized(shape, axis, 2 * shape[axis] + size)

    def slice(self, x, shape):
        axis, step = self.random.randrange(len(shape)), self.random.randint(1, 2)
        start = self.random.randrange((shape[axis] + 1) // 2)
        bounds = (self.constant([each]) for each in (start, shape[axis], axis, step))
        size = len(range(start, shape[axis], step))
        return self.node("Slice", x, *bounds), self.resized(shape, axis, size)

    def gather(self, x, shape):
        axis, size = self.random.randrange(len(shape)), self.size(17)
        indices = self.constant(self.values.integers(shape[axis], size=size))
        return self.node("Gather", x, indices, axis=axis), self.resized(shape, axis, size)

    def running_sum(self, x, shape):
        """No kernel is written for this, so it makes a border with IREE's own."""
        return self.node("Tanh", self.node("CumSum", x, self.constant(0))), shape

    def model(self, steps):
        kinds = [self.convolution, self.matmul, self.arithmetic] * 2 + [
            *(self.pool, self.gram, self.activation, self.reduction, self.transpose),
            *(self.reshape, self.concatenation, self.slice, self.gather, self.running_sum),
        ]
        shape = [self.size(2), self.size(24), self.size(17), self.size(17)]
        tensors, unused = [(self.input(shape), shape)], {}
        while len(tensors) <= steps:
            counts = [len(each) for each in (self.nodes, self.weights, self.inputs)]
            x, shape = self.random.choice(tensors[-2:])
            made = self.random.choice(kinds)(x, shape)
            if made and math.prod(made[1]) <= MOST_ELEMENTS:
                tensors.append(made)
                unused.pop(x, None)
                unused[made[0]] = made[1]
            else:
                del self.nodes[counts[0] :], self.weights[counts[1] :], self.inputs[counts[2] :]
        outputs = [
            helper.make_tensor_value_info(x, TensorProto.FLOAT, y) for x, y in unused.items()
        ]
        graph = helper.make_graph(self.nodes, "main", self.inputs, outputs, self.weights)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def _type(shape, element):
    return f"tensor<{'x'.join(map(str, [*shape, element]))}>"


def rescale_attributes(per_channel, rounding):
    return (
        f"per_channel = {str(per_channel).lower()}, scale32 = true, input_unsigned = false,"
        f" output_unsigned = false, rounding_mode = #tosa.rounding_mode<{rounding}>"
    )


class TosaGraph:
    """Convolutions of int8, each with its own zero points, scales and rounding."""

    def __init__(self, seed):
        self.random, self.values = random.Random(seed), np.random.default_rng(seed)
        self.lines = []

    def add(self, text, type_):
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}", type_

    def constant(self, array, element):
        type_ = _type(np.shape(array), element)
        values = f"dense<{np.asarray(array).tolist()}> : {type_}"
        return self.add(f'"tosa.const"() <{{values = {values}}}> : () -> {type_}', type_)

    def operator(self, name, operands, attributes, type_):
        names, types = (", ".join(each) for each in zip(*operands, strict=True))
        return self.add(f'"tosa.{name}"({names}) <{{{attributes}}}> : ({types}) -> {type_}', type_)

    def zero_point(self):
        return self.constant([self.random.choice([0, -128, self.random.randint(-128, 127)])], "i8")

    def rescale(self, x, shape, magnitude):
        count = self.random.choice([1, shape[-1]])
        multipliers = self.constant(self.values.integers(2**30, 2**31, count), "i32")
        shifts = self.constant(31 + magnitude + self.values.integers(-1, 2, count), "i8")
        rounding = self.random.choice(["DOUBLE_ROUND", "DOUBLE_ROUND", "SINGLE_ROUND"])
        attributes = rescale_attributes(count > 1, rounding)
        zero_points = self.constant([0], x[1].rpartition("x")[2][:-1]), self.constant([-3], "i8")
        return self.operator(
            "rescale", [x, multipliers, shifts, *zero_points], attributes, _type(shape, "i8")
        )

    def layer(self, x, shape, kind):
        _, height, width, depth = shape
        size = 1 if kind == "pointwise" else self.random.randint(2, 3)
        channels = depth if kind == "depthwise" else self.random.choice([5, 16, 24, 70])
        filters = (size, size, depth, 1) if kind == "depthwise" else (channels, size, size, depth)
        operands = [
            x,
            self.constant(self.values.integers(-128, 128, filters), "i8"),
            self.constant(self.values.integers(-999, 999, channels), "i32"),
            self.zero_point(),
            self.zero_point(),
        ]
        attributes = (
            f"pad = array<i64: {size - 1}, 0, 0, {size - 1}>, stride = array<i64: 1, 1>,"
            " dilation = array<i64: 1, 1>, acc_type = i32"
        )
        shape = [1, height, width, channels]
        name = "depthwise_conv2d" if kind == "depthwise" else "conv2d"
        sums = self.operator(name, operands, attributes, _type(shape, "i32"))
        terms = size * size * (1 if kind == "depthwise" else depth)
        return self.rescale(sums, shape, 7 + round(0.7 * math.log2(terms))), shape

    def text(self):
        shape = [1, self.random.randint(3, 6), self.random.randint(3, 9), self.random.randint(1, 6)]
        x = argument = "%x", _type(shape, "i8")
        results = []
        for kind in "window", *self.random.sample(["depthwise", "pointwise"], 2):
            x, shape = self.layer(x, shape, kind)
            results.append(x)
        results.append(self.rescale(x, shape, 0))  # Its shifts are on both sides of 31.
        names, types = (", ".join(each) for each in zip(*results, strict=True))
        head = f"func.func @main(%x: {argument[1]}) -> ({types}) {{"
        return "\n".join([head, *self.lines, f"return {names} : {types}", "}"])
