"""What one element of a tensor is, as a function of its indices."""

import dataclasses
import functools
import itertools
import math
import weakref
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.presets.kernels.elements import Element

_serials = itertools.count()


class UnsupportedError(Exception):
    """The operation is left for IREE to compile as it would anyway."""


class Loop(NamedTuple):
    serial: int
    extent: int

    @classmethod
    def new(cls, extent: int) -> "Loop":
        return cls(next(_serials), extent)


def volume(loops: Iterable[Loop]) -> int:
    return math.prod(loop.extent for loop in loops)


@dataclasses.dataclass(frozen=True)
class Affine:
    """An offset, plus each loop's index times its stride."""

    offset: int = 0
    terms: tuple[tuple[Loop, int], ...] = ()

    @classmethod
    def of(cls, strides: Mapping[Loop, int], offset: int = 0) -> "Affine":
        moving = [(loop, by) for loop, by in strides.items() if by and loop.extent > 1]
        return cls(offset, tuple(sorted(moving)))

    @classmethod
    def row_major(cls, loops: Sequence[Loop]) -> "Affine":
        return cls.of({loop: volume(loops[at + 1 :]) for at, loop in enumerate(loops)})

    @functools.cached_property
    def strides(self) -> dict[Loop, int]:
        return dict(self.terms)

    def stride(self, loop: Loop | None) -> int:
        return self.strides.get(loop, 0) if loop else 0

    def __add__(self, other: "Affine") -> "Affine":
        loops = self.strides | other.strides
        strides = {loop: self.stride(loop) + other.stride(loop) for loop in loops}
        return Affine.of(strides, self.offset + other.offset)

    def __mul__(self, factor: int) -> "Affine":
        return Affine.of({loop: by * factor for loop, by in self.terms}, self.offset * factor)

    def at(self, indices: Mapping[Loop, "Affine"]) -> "Affine":
        moved = (indices.get(loop, Affine.of({loop: 1})) * by for loop, by in self.terms)
        return sum(moved, Affine(self.offset))

    def is_contiguous(self, outer: Loop, inner: Loop) -> bool:
        """Whether the two loops could be one."""
        return self.stride(outer) == self.stride(inner) * inner.extent

    @property
    def highest(self) -> int:
        return self.offset + sum(max(by, 0) * (loop.extent - 1) for loop, by in self.terms)


@dataclasses.dataclass(eq=False)
class Buffer:
    """Flat memory."""

    type: Element
    size: int
    tensor: Any = None  # MLIR's value, once there is one.
    data: Array | None = None  # Only a constant has it.
    is_unpacked: bool = False  # Whether it is weights that can't be read here, and so not packed.


_instances: weakref.WeakValueDictionary[tuple[Any, ...], Any] = weakref.WeakValueDictionary()


class _Interned(type):
    """Equal expressions are one object, so that what they share is computed once."""

    def __call__(cls, *fields: Any) -> Any:
        made = super().__call__(*fields)
        _ = made.loops  # Its operands have theirs already, so this never recurses deeply.
        return _instances.setdefault((cls, *fields), made)


@dataclasses.dataclass(frozen=True, eq=False)
class Expression(metaclass=_Interned):
    type: Element
    operands: tuple["Expression", ...]

    @functools.cached_property
    def loops(self) -> frozenset[Loop]:
        """Those along which it varies."""
        return frozenset().union(*(operand.loops for operand in self.operands))

    @property
    def nodes(self) -> list["Expression"]:
        """Itself and all that it is computed from, operands first."""
        return [*self._inner_nodes, self]

    @functools.cached_property
    def _inner_nodes(self) -> list["Expression"]:
        return operands_first(self)[:-1]

    @property
    def loads(self) -> list["Load"]:
        return [node for node in self.nodes if isinstance(node, Load)]

    @property
    def variable_loads(self) -> list["Load"]:
        return [load for load in self.loads if not load.is_constant]

    @property
    def reductions(self) -> list["Reduction"]:
        return [node for node in self.nodes if isinstance(node, Reduction)]

    @property
    def operation_count(self) -> int:
        return sum(isinstance(node, Operation) for node in self.nodes)

    @property
    def is_constant(self) -> bool:
        return False


@dataclasses.dataclass(frozen=True, eq=False)
class Load(Expression):
    """An operand, which only a gather has, is added to the index.

    If its type is wider than the buffer's, it reads several elements as one integer.
    """

    buffer: Buffer
    index: Affine

    @functools.cached_property
    def loops(self) -> frozenset[Loop]:
        return frozenset(self.index.strides).union(*(each.loops for each in self.operands))

    @property
    def is_constant(self) -> bool:
        return self.buffer.data is not None and not self.operands


@dataclasses.dataclass(frozen=True, eq=False)
class Operation(Expression):
    name: str  # In MLIR's arith or math dialect.
    predicate: int | None  # A comparison's.


@dataclasses.dataclass(frozen=True, eq=False)
class Reduction(Expression):
    """Combines its one operand over some loops."""

    combiner: str
    over: tuple[Loop, ...]

    @property
    def term(self) -> Expression:
        return self.operands[0]

    @functools.cached_property
    def loops(self) -> frozenset[Loop]:
        return self.term.loops - {*self.over}


def operands_first(root: Expression, known: Container[Expression] = ()) -> list[Expression]:
    """The nodes that it takes to compute `root` from those that are known."""
    done: dict[Expression, None] = {}
    waiting = [root]
    while waiting:
        if missing := [x for x in waiting[-1].operands if x not in done and x not in known]:
            waiting += reversed(missing)
        else:
            done[waiting.pop()] = None
    return [] if root in known else [*done]


def load(buffer: Buffer, index: Affine) -> Load:
    return Load(buffer.type, (), buffer, index)


def constant(array: Any, type_: Element, loops: Sequence[Loop] = ()) -> Load:
    """The array has an axis for each loop, of size 1 where it doesn't vary."""
    array = np.asarray(array).astype(type_.dtype, copy=False)
    loops = [loop for loop, size in zip(loops, array.shape, strict=True) if size > 1]
    data = np.ascontiguousarray(array).reshape(-1)
    bits = data.view(f"u{data.itemsize}") if data.size > 1 else data
    if data.size > 1 and bits[0] == bits[-1] and (bits == bits[0]).all():
        data, loops = data[:1].copy(), []
    return load(Buffer(type_, data.size, data=data), Affine.row_major(loops))


def values_of(expression: Expression, loops: Sequence[Loop] = ()) -> Array:
    """The inverse of `constant`."""
    assert isinstance(expression, Load)
    data, index = expression.buffer.data, expression.index
    assert data is not None
    shape = [loop.extent if index.stride(loop) else 1 for loop in loops]
    strides = [index.stride(loop) * data.itemsize for loop in loops]
    return np.ndarray(shape, data.dtype, data, index.offset * data.itemsize, strides)


def is_number(expression: Expression, number: float) -> bool:
    return expression.is_constant and not expression.loops and values_of(expression) == number


def rebuilt(node: Expression, operands: Sequence[Expression]) -> Expression:
    _, _, *others = (getattr(node, field.name) for field in dataclasses.fields(node))
    return type(node)(node.type, tuple(operands), *others)


def transformed(root: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Applies `change` to every node, after its operands."""
    changed: dict[Expression, Expression] = {}
    for node in root.nodes:
        changed[node] = change(rebuilt(node, [changed[each] for each in node.operands]))
    return changed[root]


def reindexed(root: Expression, indices: Mapping[Loop, Affine]) -> Expression:
    def move(node: Expression) -> Expression:
        if isinstance(node, Load):
            return Load(node.type, node.operands, node.buffer, node.index.at(indices))
        return node

    return transformed(root, move)
