"""The cases that TFLite can express: all but the windowed pools."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from iree_bench.base.arrays import Array
from operators import writer
from operators.tflite_builder import Builder

_Op = schema.BuiltinOperator
_INPUT_SCALE, _INPUT_ZERO = 0.5, 100
_WEIGHT_SCALE = 0.03
_INPUT_RMS = 80  # Of a uint8 that is spread over its range, less its zero point.


class _Group(Builder):
    """A model whose activations all have one type."""

    def __init__(self, dtype: str) -> None:
        super().__init__()
        self.dtype = dtype
        self.inputs: list[int] = []
        self._rng = np.random.default_rng(0)

    def activation(
        self, name: str, shape: Sequence[int], scale: float = _INPUT_SCALE, zero: int = _INPUT_ZERO
    ) -> int:
        return self.tensor(name, shape, self.dtype, scale if self.dtype == "uint8" else None, zero)

    def input(self, shape: Sequence[int]) -> int:
        self.inputs.append(self.activation(f"input{len(self.inputs)}", shape))
        return self.inputs[-1]

    def weights(self, name: str, shape: Sequence[int], zero: int) -> tuple[int, Array]:
        """The tensor, and its values in steps from the zero point."""
        # Centred on the zero point, so that each one counts, yet reaching past the sign bit.
        steps = np.minimum(self._rng.exponential(zero, shape).round(), 255) - zero
        steps.flat[0] = 255 - zero
        if self.dtype == "uint8":
            return self.tensor(name, shape, "uint8", _WEIGHT_SCALE, zero, steps + zero), steps
        return self.tensor(name, shape, data=steps * _WEIGHT_SCALE), steps

    def bias(self, name: str, size: int, spread: float) -> int:
        """`spread` is in the accumulator's steps."""
        steps, scale = self._rng.normal(0, spread, size).round(), _INPUT_SCALE * _WEIGHT_SCALE
        if self.dtype == "uint8":
            return self.tensor(name, [size], "int32", scale, data=steps)
        return self.tensor(name, [size], data=steps * scale)

    def accumulated(self, name: str, shape: Sequence[int], spread: float) -> int:
        """An output whose range is three times the accumulator's `spread`, either way."""
        return self.activation(name, shape, 3 * spread / 128 * _INPUT_SCALE * _WEIGHT_SCALE, 128)


def _spread(steps: Array, outputs: int) -> float:
    """The RMS of an accumulator, of which there are `outputs`."""
    return float(_INPUT_RMS * np.sqrt(np.sum(steps**2) / outputs))


def _add(g: _Group) -> Iterator[int]:
    shape = [2, 2]
    total = g.activation("add_2x2", shape, scale=1.1, zero=90)
    yield g.operator(_Op.ADD, [g.input(shape), g.input(shape)], total, schema.AddOptionsT())


def _global_pool(g: _Group) -> Iterator[int]:
    for size in (8, 9):
        x = g.input([1, size, size, 16])
        for name, code in {"max": _Op.MAX_POOL_2D, "average": _Op.AVERAGE_POOL_2D}.items():
            options = schema.Pool2DOptionsT(schema.Padding.VALID, 1, 1, size, size)
            y = g.activation(f"{name}_{size}x{size}x16", [1, 1, 1, 16])
            yield g.operator(code, [x], y, options)


# Rows, depth, and outputs.
_SHARED_DENSE_SHAPES = [(1, 128, 16), (32, 32, 32), (1, 64, 1)]
_DENSE_SHAPES = {
    "float32": [*_SHARED_DENSE_SHAPES, (11, 2, 2)],
    "uint8": [(4, 4, 4), (16, 16, 4), *_SHARED_DENSE_SHAPES],
}


def _dense(g: _Group, shapes: Sequence[tuple[int, int, int]]) -> Iterator[int]:
    for (rows, depth, width), has_bias in itertools.product(shapes, (False, True)):
        name = f"{rows}x{depth}_to_{width}{'_bias' * has_bias}"
        weights, steps = g.weights(f"{name}/weights", [width, depth], zero=50)
        spread = _spread(steps, width)
        bias = g.bias(f"{name}/bias", width, spread / 4) if has_bias else -1
        inputs, y = (
            [g.input([rows, depth]), weights, bias],
            g.accumulated(name, [rows, width], spread),
        )
        yield g.operator(_Op.FULLY_CONNECTED, inputs, y, schema.FullyConnectedOptionsT())


def _concatenate(g: _Group) -> Iterator[int]:
    for axis in (0, 1, -1, -4):
        shapes = [[1, 4, 234, 8] for _ in range(4)]
        for shape, size in zip(shapes, (1, 2, 3, 6), strict=True):
            shape[axis] = size
        inputs, y = (
            [g.input(shape) for shape in shapes[:3]],
            g.activation(f"axis_{axis}", shapes[3]),
        )
        yield g.operator(_Op.CONCATENATION, inputs, y, schema.ConcatenationOptionsT(axis))


@dataclasses.dataclass(frozen=True)
class _Convolution:
    image: tuple[int, int, int]
    kernel: tuple[int, int]
    stride: int = 1
    # Rows and columns on each side, which a separate operator adds. None is TFLite's own, SAME.
    pad: tuple[int, int] | None = None
    channels: int | None = None  # None is depthwise.
    bias: bool = False
    relu: bool = False

    @property
    def name(self) -> str:
        pad = "same" if self.pad is None else "pad{}x{}".format(*self.pad)
        layout = "{}x{}x{}_kernel{}x{}".format(*self.image, *self.kernel)
        return f"{layout}_stride{self.stride}_{pad}{'_bias' * self.bias}{'_relu' * self.relu}"


_SMALL, _OBLONG, _LARGE = (10, 10, 14), (12, 15, 16), (20, 20, 20)
# SAME pads a 3x3 kernel by 1 and a 5x5 by 2. It is uneven for an even kernel, and with a stride.
_CONVOLUTIONS = [
    _Convolution(_SMALL, (2, 2), channels=4),
    _Convolution(_LARGE, (2, 2), pad=(2, 2), channels=4, bias=True),
    _Convolution(_OBLONG, (2, 1), pad=(2, 2), channels=7, relu=True),
    _Convolution(_OBLONG, (3, 3), channels=16),
    _Convolution(_SMALL, (3, 3), pad=(2, 1), channels=4, bias=True),
    _Convolution(_SMALL, (3, 3), stride=2, channels=16, bias=True, relu=True),
    _Convolution(_SMALL, (5, 5), channels=4, relu=True),
    _Convolution(_SMALL, (5, 5), stride=2, pad=(1, 1), channels=4),
    _Convolution(_LARGE, (1, 3), pad=(0, 0), channels=7, relu=True),
]
_DEPTHWISE = [
    _Convolution(_LARGE, (3, 3), relu=True),
    _Convolution(_SMALL, (3, 3), stride=2, pad=(2, 2)),
    _Convolution(_SMALL, (3, 3), stride=2, bias=True, relu=True),
    _Convolution(_OBLONG, (3, 3), pad=(2, 1), bias=True),
    _Convolution(_LARGE, (5, 5), bias=True),
    _Convolution(_LARGE, (5, 5), pad=(0, 0)),
    _Convolution(_SMALL, (5, 5), stride=2, pad=(1, 1), relu=True),
]


def _padded_input(g: _Group, case: _Convolution) -> tuple[int, list[int]]:
    """The convolution's input, and its output's height and width."""
    *sizes, depth = case.image
    x = g.input([1, *case.image])
    if case.pad is None:
        return x, [-(-size // case.stride) for size in sizes]
    sizes = [size + 2 * pad for size, pad in zip(sizes, case.pad, strict=True)]
    if any(case.pad):
        pads = [[0, 0], *([pad, pad] for pad in case.pad), [0, 0]]
        amounts = g.tensor(f"{case.name}/pads", [4, 2], "int32", data=pads)
        x = g.operator(
            _Op.PAD, [x, amounts], g.activation(f"{case.name}/padded", [1, *sizes, depth])
        )
    return x, [(size - k) // case.stride + 1 for size, k in zip(sizes, case.kernel, strict=True)]


def _convolve(g: _Group, case: _Convolution) -> int:
    x, sizes = _padded_input(g, case)
    depth = case.image[-1]
    channels = case.channels or depth
    weights, steps = g.weights(
        f"{case.name}/weights", [case.channels or 1, *case.kernel, depth], 25
    )
    spread = _spread(steps, channels)
    # LiteRT refuses a quantized convolution with no bias tensor, so "none" is zeros.
    bias = g.bias(f"{case.name}/bias", channels, spread / 4 * case.bias)
    options = (
        schema.Conv2DOptionsT()
        if case.channels
        else schema.DepthwiseConv2DOptionsT(depthMultiplier=1)
    )
    options.padding = schema.Padding.SAME if case.pad is None else schema.Padding.VALID
    options.strideH = options.strideW = case.stride
    if case.relu:
        options.fusedActivationFunction = schema.ActivationFunctionType.RELU
    code = _Op.CONV_2D if case.channels else _Op.DEPTHWISE_CONV_2D
    y = g.accumulated(case.name, [1, *sizes, channels], spread)
    return g.operator(code, [x, weights, bias], y, options)


_OPERATORS: dict[str, Callable[[_Group], Iterator[int]]] = {
    "add": _add,
    "concatenate": _concatenate,
    "convolution": lambda g: (_convolve(g, case) for case in _CONVOLUTIONS),
    "dense": lambda g: _dense(g, _DENSE_SHAPES[g.dtype]),
    "depthwise": lambda g: (_convolve(g, case) for case in _DEPTHWISE),
    "global_pool": _global_pool,
    "tiny_dense": lambda g: _dense(g, [(1, 2, 2)]),  # Apart, since arm64 needs a repair.
}


def build(operator: str, dtype: str) -> bytes:
    group = _Group(dtype)
    outputs = list(_OPERATORS[operator](group))
    return group.export(group.inputs, outputs)


if __name__ == "__main__":
    writer.run(build)
