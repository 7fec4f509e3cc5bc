"""A graph in any format, and its inputs."""

import dataclasses
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array

Shape = Sequence[int]

# The largest magnitudes of extreme inputs. A few products of such floats are still finite.
_EXTREME_FLOATS = {"bfloat16": 30, "float16": 30, "float32": 1e4, "float64": 1e4}


class Quantization(NamedTuple):
    scales: tuple[float, ...]
    zero_point: int = 0
    axis: int = 0  # Of the scales, if there are several.


@dataclasses.dataclass(frozen=True, eq=False)
class Value:
    name: str
    shape: Shape
    dtype: str  # As numpy names it.
    data: Array | None = None  # Only a constant has it.
    quantization: Quantization | None = None
    # Whether every right module gives the same bits. Only then may it be rounded or compared.
    is_exact: bool = True
    # Only some values may be safe, as of an index. Whole numbers from 0 to below this are.
    limit: int | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype


@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    operator: str
    inputs: Sequence[Value]
    output: Value
    attributes: Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Graph:
    nodes: Sequence[Node]
    outputs: Sequence[Value]

    @classmethod
    def computing(cls, outputs: Iterable[Value], nodes: Sequence[Node]) -> "Graph":
        """Of these nodes, it has only those that the outputs need."""
        wanted = {*outputs}
        needed, kept = {*wanted}, []
        for node in reversed(nodes):
            if node.output in needed:
                needed.update(node.inputs)
                kept.append(node)
        kept.reverse()
        return cls(kept, [node.output for node in kept if node.output in wanted])

    def _given(self) -> list[Value]:
        made = {node.output for node in self.nodes}
        return [*dict.fromkeys(x for node in self.nodes for x in node.inputs if x not in made)]

    @property
    def inputs(self) -> list[Value]:
        """Whatever is read, and is neither a constant nor a node's output."""
        return [each for each in self._given() if each.data is None]

    @property
    def constants(self) -> list[Value]:
        return [each for each in self._given() if each.data is not None]

    def __str__(self) -> str:
        return ", ".join(f"{x.operator} of {x.inputs[0].dtype}" for x in self.nodes)


def ordinary_values(rng: np.random.Generator, shape: Shape, dtype_name: str) -> Array:
    dtype = arrays.dtype_named(dtype_name)
    if arrays.is_float(dtype):
        return np.asarray(rng.uniform(-1, 1, shape)).astype(dtype)
    lowest, highest = map(int, arrays.limits(dtype))
    if dtype.itemsize > 1:
        lowest, highest = max(lowest, -300), min(highest, 300)
    return np.asarray(rng.integers(lowest, highest, shape, dtype, endpoint=True))


def extreme_values(rng: np.random.Generator, shape: Shape, dtype_name: str) -> Array:
    """Of every magnitude, with many that are equal, zero or at the type's limits."""
    dtype = arrays.dtype_named(dtype_name)
    if arrays.is_float(dtype):
        most = _EXTREME_FLOATS[dtype_name]
        spread = np.asarray(rng.choice([-1, 1], shape) * most ** rng.uniform(-1, 1, shape))
        special = np.array([0, -0.0, 0.5, -1.5, 2.5, most, -most], dtype)
    else:
        lowest, highest = map(int, arrays.limits(dtype))
        spread = np.asarray(rng.integers(lowest, highest, shape, dtype, endpoint=True))
        special = np.array([0, 1, lowest, lowest + 1, highest - 1, highest], dtype)
    picked = special[rng.integers(len(special), size=shape)]
    return np.where(rng.random(shape) < 0.3, picked, spread.astype(dtype))


def case_for(graph: Graph, number: int, *, is_extreme: bool) -> list[Array]:
    """An input's values depend on its name, so they stay the same as the graph shrinks."""
    draw, case = extreme_values if is_extreme else ordinary_values, []
    for each in graph.inputs:
        rng = np.random.default_rng([number, zlib.crc32(each.name.encode())])
        if each.limit:
            case.append(np.asarray(rng.integers(each.limit, size=each.shape)).astype(each.dtype))
        else:
            case.append(draw(rng, each.shape, each.dtype))
    return case
