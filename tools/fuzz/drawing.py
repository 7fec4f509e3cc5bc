"""What the formats share in drawing a random graph."""

import abc
import dataclasses
import itertools
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from fuzz import graphs
from fuzz.graphs import Graph, Node, Quantization, Shape, Value
from iree_bench.base import arrays

# It adds nodes that read a value, and returns their result. None means that it can't take that one.
Operator = Callable[[Value], Value | None]

_SIZES = [1, 1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 17, 24, 31, 33, 64, 67]
_MOST_ELEMENTS = 12_000
_FEWEST_STEPS, _MOST_STEPS = 3, 8


class Window(NamedTuple):
    kernel: list[int]
    strides: list[int]
    dilations: list[int]

    @property
    def spans(self) -> list[int]:
        return [(size - 1) * gap + 1 for size, gap in zip(self.kernel, self.dilations, strict=True)]

    def positions(self, padded: Shape) -> list[int]:
        axes = zip(padded, self.spans, self.strides, strict=True)
        return [(size - span) // stride + 1 for size, span, stride in axes]


def resized(shape: Shape, axis: int, size: int) -> list[int]:
    return [*shape[:axis], size, *shape[axis + 1 :]]


class Drawer(abc.ABC):
    def __init__(self, seed: int, *, has_wide_index: bool = False) -> None:
        """`has_wide_index` is whether the graph will run only where MLIR's index has 64 bits."""
        self.has_wide_index = has_wide_index
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self._numbers = itertools.count()
        self._nodes: list[Node] = []
        self._results: list[Value] = []  # The first input, and what each step gave.
        self._weights: list[Value] = []

    @abc.abstractmethod
    def first_input(self) -> Value: ...

    @abc.abstractmethod
    def operators(self) -> list[Operator]:
        """One that is listed twice is drawn twice as often."""

    @staticmethod
    @abc.abstractmethod
    def serialize(graph: Graph) -> bytes: ...

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, words: str) -> str:
        return self.random.choice(words.split())

    def size(self, most: int = max(_SIZES)) -> int:
        return self.random.choice([each for each in _SIZES if each <= most])

    def shape(self) -> list[int]:
        limits = [[67], [33, 67], [3, 17, 33], [2, 17, 13, 17], [1, 17, 13, 17], [2, 3, 5, 7, 8]]
        return [*map(self.size, self.random.choice(limits))]

    def axis(self, x: Value) -> int:
        return self.random.randrange(x.rank)

    def axes(self, x: Value) -> list[int]:
        return sorted(self.random.sample(range(x.rank), self.random.randint(1, min(2, x.rank))))

    def order(self, x: Value) -> list[int]:
        return self.random.sample(range(x.rank), x.rank)

    def broadcastable(self, shape: Shape) -> list[int]:
        return [self.random.choice([1, size, size]) for size in shape]

    def other_shape(self, x: Value) -> list[int]:
        """One that has as many elements."""
        rest, sizes = math.prod(x.shape), []
        for _ in range(self.random.choice([0, 1, 2, 3, 3])):
            sizes.append(self.random.choice([n for n in range(1, 40) if rest % n == 0]))
            rest //= sizes[-1]
        return [*sizes, rest]

    def window(self, sizes: Shape, *, dilates: bool) -> Window:
        return Window(
            [self.random.randint(1, min(4, size)) for size in sizes],
            [self.random.randint(1, 2) for _ in sizes],
            [1 + (dilates and size > 8 and self.chance(0.3)) for size in sizes],
        )

    def value(self, shape: Shape, dtype: str, **fields: Any) -> Value:
        """It is an input of the graph, unless it has data or a node gives it."""
        return Value(f"v{next(self._numbers)}", [*shape], dtype, **fields)

    def constant(
        self, values: npt.ArrayLike, dtype: str, quantization: Quantization | None = None
    ) -> Value:
        data = np.asarray(values).astype(arrays.dtype_named(dtype))
        return self.value(data.shape, dtype, data=data, quantization=quantization)

    def weight(
        self, shape: Shape, dtype: str, fan_in: int = 1, quantization: Quantization | None = None
    ) -> Value:
        """It may be one that an earlier node reads too."""
        kind = [*shape], dtype, quantization
        earlier = [x for x in self._weights if (x.shape, x.dtype, x.quantization) == kind]
        if earlier and self.chance(0.7):
            return self.random.choice(earlier)
        values = graphs.ordinary_values(self.rng, [] if self.chance(0.08) else shape, dtype)
        values = values / math.sqrt(fan_in) if "float" in dtype else values
        self._weights.append(self.constant(np.broadcast_to(values, shape), dtype, quantization))
        return self._weights[-1]

    def operand(self, x: Value, shape: Shape, fan_in: int = 1) -> Value:
        """An earlier result, a new input or a weight, of the same type as `x`."""
        earlier = [each for each in self._results_like(x, shape) if each is not x]
        if earlier and self.chance(0.5):
            return self.random.choice(earlier)
        if self.chance(0.3):
            return self.value(shape, x.dtype, quantization=x.quantization)
        return self.weight(shape, x.dtype, fan_in, x.quantization)

    def _results_like(self, x: Value, shape: Shape) -> list[Value]:
        kind = [*shape], x.dtype, x.quantization
        return [
            each for each in self._results if (each.shape, each.dtype, each.quantization) == kind
        ]

    def add(
        self,
        operator: str,
        inputs: Sequence[Value],
        like: Value,
        *,
        rounds: bool = False,
        **attributes: Any,
    ) -> Value:
        """Adds a node. `like` gives its output's type, and `rounds` says that it isn't exact."""
        is_exact = not rounds and all(each.is_exact for each in inputs)
        output = self.value(like.shape, like.dtype, quantization=like.quantization)
        output = dataclasses.replace(output, is_exact=is_exact, limit=like.limit)
        self._nodes.append(Node(operator, inputs, output, attributes))
        return output

    def shaped(self, x: Value, shape: Shape) -> Value:
        return self.value(shape, x.dtype, quantization=x.quantization)

    def _twin(self, node: Node) -> Value | None:
        """Repeats a node, with the same weights, on another value."""
        first, *rest = node.inputs
        if first.data is not None or first.limit:
            return None
        alike = self._results_like(first, first.shape)
        others = [x for x in alike if x is not first and x.is_exact >= first.is_exact]
        inputs = [self.random.choice([*others, self.shaped(first, first.shape)]), *rest]
        rounds = not node.output.is_exact
        return self.add(node.operator, inputs, node.output, rounds=rounds, **node.attributes)

    def draw(self) -> Graph:
        operators, steps = self.operators(), self.random.randint(_FEWEST_STEPS, _MOST_STEPS)
        self._results.append(self.first_input())
        outputs = []
        while len(self._results) <= steps:
            count = len(self._nodes)
            x = self.random.choice(self._results[-1:] if self.chance(0.7) else self._results)
            made = self.random.choice(operators)(x) if x.rank else None
            if not made or math.prod(made.shape) > _MOST_ELEMENTS:
                del self._nodes[count:]
                continue
            self._results.append(made)
            # A compiler merges what equal nodes have in common, and may merge too much.
            if self.chance(0.25) and (twin := self._twin(self._nodes[-1])):
                outputs += [made, twin]
        read = {each for node in self._nodes for each in node.inputs}
        outputs += [each for each in self._results if each not in read or self.chance(0.1)]
        return Graph.computing(outputs, self._nodes)
