"""Reads MLIR's types, constants and linalg's operations."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from iree.compiler import ir
from iree.compiler._mlir_libs._mlirDialectsLinalg import get_indexing_maps

from iree_bench.base.arrays import Array
from iree_bench.mlir import constants
from iree_bench.mlir.walking import Value, producer
from iree_bench.presets.kernels import folding, indices, quantized, rescaling
from iree_bench.presets.kernels.cpus import Cpu
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import (
    Affine,
    Buffer,
    Expression,
    Load,
    Loop,
    Operation,
    Reduction,
    UnsupportedError,
    constant,
    is_number,
)
from iree_bench.presets.kernels.tensors import Tensor

MlirOperation: TypeAlias = Any  # Apart from an expression's `Operation`.

# A gather's offsets are 32 bits wide.
MAX_ELEMENTS = 2**29

_ELEMENTS = {str(each): each for each in Element if each is not Element.INDEX}


def identity(combiner: str, type_: Element) -> float:
    """Where a reduction starts."""
    if combiner in ("arith.addf", "arith.addi", "arith.maxui"):
        return 0
    if combiner in ("arith.maximumf", "arith.minimumf"):
        return -math.inf if combiner == "arith.maximumf" else math.inf
    if combiner in ("arith.maxsi", "arith.minsi") and type_ is not Element.I1:
        limits = np.iinfo(type_.dtype)
        return limits.min if combiner == "arith.maxsi" else limits.max
    raise UnsupportedError


def _element(type_: Any) -> Element:
    if str(type_) not in _ELEMENTS:
        raise UnsupportedError
    return _ELEMENTS[str(type_)]


def _is_index(value: Value) -> bool:
    return isinstance(value.type, ir.IndexType)


def widens(expression: Expression) -> bool:
    """Whether it turns bfloat16 or int8 into float32."""
    match expression:
        case Operation(type=Element.F32, name="arith.extf" | "arith.sitofp", operands=(narrow,)):
            return narrow.type in (Element.BF16, Element.I8)
    return False


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def shape_of(value: Value) -> list[int]:
    type_ = value.type
    if not (is_tensor(value) and type_.has_static_shape and type_.encoding is None):
        raise UnsupportedError
    if str(type_.element_type) not in _ELEMENTS or not 0 < math.prod(type_.shape) <= MAX_ELEMENTS:
        raise UnsupportedError
    return list(type_.shape)


def elements_of(attribute: Any, type_: Element) -> Array | None:
    """A constant tensor's values, or only one if they are all the same."""
    if (values := constants.dense(attribute)) is not None:
        return values.view(type_.dtype).reshape(-1)
    return constants.resource(attribute, type_.dtype)


def read_tensor(value: Value, attribute: Any) -> Tensor:
    """A tensor that exists already. `attribute` may be what it is a constant of."""
    shape, type_ = shape_of(value), _element(value.type.element_type)
    data = None if type_ is Element.BF16 else elements_of(attribute, type_)
    if data is not None and data.size == 1:
        return Tensor([*map(Loop.new, shape)], constant(data[0], type_))
    is_unpacked = attribute is not None and data is None
    return Tensor.in_buffer(Buffer(type_, math.prod(shape), value, data, is_unpacked), shape)


def _affine(expression: Any, loops: Sequence[Loop]) -> Affine:
    if isinstance(expression, ir.AffineDimExpr):
        return Affine.of({loops[expression.position]: 1})
    if isinstance(expression, ir.AffineConstantExpr):
        return Affine(expression.value)
    if isinstance(expression, ir.AffineAddExpr):
        return _affine(expression.lhs, loops) + _affine(expression.rhs, loops)
    if isinstance(expression, ir.AffineMulExpr):
        return _affine(expression.lhs, loops) * _affine(expression.rhs, loops).offset
    raise UnsupportedError


def is_structured(operation: MlirOperation) -> bool:
    """Whether it is a linalg.generic, or a named operation that stands for one."""
    return operation.name.startswith("linalg.") and get_indexing_maps(operation) is not None


def reduced_dimensions(operation: MlirOperation) -> list[int]:
    """The positions of a structured operation's loops that aren't parallel."""
    if operation.name == "linalg.generic":
        kinds = operation.attributes["iterator_types"]
        return [position for position, kind in enumerate(kinds) if "parallel" not in str(kind)]
    output = [*get_indexing_maps(operation)][-1].value
    kept = {each.position for each in output.results if isinstance(each, ir.AffineDimExpr)}
    return [position for position in range(output.n_dims) if position not in kept]


class Generic:
    """A structured operation's loops, and the indices at which it reads and writes."""

    def __init__(self, operation: MlirOperation) -> None:
        self.operands = list(operation.operands)
        self.results = list(operation.results)
        self.body = operation.regions[0].blocks[0]
        maps = [each.value for each in get_indexing_maps(operation)]
        extents = {
            index.position: size
            for operand, each in zip(self.operands, maps, strict=True)
            if len(each.results)
            for index, size in zip(each.results, shape_of(operand), strict=True)
            if isinstance(index, ir.AffineDimExpr)
        }
        if len(extents) < maps[0].n_dims or not self.results:
            raise UnsupportedError
        self.loops = [Loop.new(extents[position]) for position in range(maps[0].n_dims)]
        self.reduced = tuple(self.loops[position] for position in reduced_dimensions(operation))
        self.indices = [[_affine(index, self.loops) for index in each.results] for each in maps]

    def is_read(self, position: int) -> bool:
        return any(True for _ in self.body.arguments[position].uses)

    def result_loops(self, position: int) -> list[Loop]:
        """`position` is that of the result's initial value among the operands."""
        loops = []
        for index, size in zip(
            self.indices[position], shape_of(self.operands[position]), strict=True
        ):
            loops.append(index.terms[0][0] if index.terms else Loop.new(1))
            if index != Affine.of({loops[-1]: 1}) or loops[-1].extent != size:
                raise UnsupportedError
        written = sorted(loop for loop in loops if loop.extent > 1)
        if written != [loop for loop in self.loops if loop.extent > 1 and loop not in self.reduced]:
            raise UnsupportedError
        return loops


def _refuse_16_bit_floats(found: Expression) -> None:
    """CPUs differ too much in how they compute with these. A bfloat16 may be moved or widened."""
    types = {found.type, *(operand.type for operand in found.operands)}
    if Element.F16 in types and not found.is_constant:
        raise UnsupportedError
    if Element.BF16 in types and not (widens(found) or isinstance(found, Load)):
        raise UnsupportedError


class ScalarReader:
    """Turns scalar operations into expressions. `stored` gives a tensor that can be indexed."""

    def __init__(
        self, cpu: Cpu, stored: Callable[[Value], Tensor], loops: Sequence[Loop] = ()
    ) -> None:
        self._cpu, self._stored, self._loops = cpu, stored, loops
        self.known: dict[Value, Expression] = {}

    def read(self, value: Value) -> Expression:
        waiting = [value]  # A body can be deeper than Python's stack.
        while waiting:
            if waiting[-1] in self.known:
                waiting.pop()
                continue
            operation = producer(waiting[-1])
            if operation is None or len(operation.results) != 1:
                raise UnsupportedError
            scalars = [each for each in operation.operands if not is_tensor(each)]
            if unread := [each for each in scalars if each not in self.known]:
                waiting += reversed(unread)
            else:
                found = self._read(operation, [self.known[each] for each in scalars])
                _refuse_16_bit_floats(found)
                self.known[waiting.pop()] = found
        return self.known[value]

    def _read(self, operation: MlirOperation, operands: Sequence[Expression]) -> Expression:
        name, attributes, result = operation.name, operation.attributes, operation.result
        if name == "linalg.index":
            loop = self._loops[attributes["dim"].value]
            return constant(np.arange(loop.extent), Element.I32, [loop])
        if name == "tensor.extract":
            return self._extract(self._stored(operation.operands[0]), operands)
        if not name.startswith(("arith.", "math.")) or "roundingmode" in attributes:
            raise UnsupportedError
        if name == "arith.index_castui":
            raise UnsupportedError
        if name == "arith.index_cast" and _is_index(result):
            return indices.from_integer(operands[0])
        if name == "arith.index_cast":
            return indices.to_integer(operands[0], _element(result.type))
        if name == "arith.constant" and _is_index(result):
            return indices.from_integer(constant(attributes["value"].value, Element.I64))
        if name == "arith.constant":
            type_ = _element(result.type)
            return constant(attributes["value"].value, type_)
        predicate = attributes["predicate"].value if "predicate" in attributes else None
        if any(map(_is_index, operation.operands)):
            return indices.apply(name, operands, predicate)
        applied = folding.apply(name, *operands, to=_element(result.type), predicate=predicate)
        return rescaling.rescaled_in_32_bits(applied, self._cpu)

    def _extract(self, tensor: Tensor, places: Sequence[Expression]) -> Expression:
        source = tensor.expression
        if not isinstance(source, Load) or source.operands:
            raise UnsupportedError
        index = Affine(source.index.offset)
        computed: Expression = constant(0, Element.I32)
        for loop, place in zip(tensor.loops, places, strict=True):
            each, stride = indices.to_integer(place, Element.I32), source.index.stride(loop)
            if (affine := folding.as_affine(each)) is not None:
                index += affine * stride
            else:
                step = folding.apply("arith.muli", each, constant(stride, Element.I32))
                computed = folding.apply("arith.addi", computed, step)
        # A body may read out of bounds and then select something else.
        if (index * -1).highest > 0 or index.highest >= source.buffer.size:
            raise UnsupportedError
        if is_number(computed, 0):
            return Load(source.type, (), source.buffer, index)
        return folding.gather(source.buffer, index, computed)

    def reduce(
        self, result: Value, accumulator: Value, start: Expression, over: Sequence[Loop]
    ) -> Expression:
        """`result` is what a body yields for `accumulator`, which `known` must not hold."""
        step = producer(result)
        terms = [each for each in step.operands if each != accumulator] if step else []
        if not step or len(step.operands) != 2 or len(terms) != 1:
            raise UnsupportedError
        term = self.read(terms[0])
        neutral = identity(step.name, term.type)
        if term.type in (Element.I1, Element.F16, Element.BF16):
            raise UnsupportedError
        if over := tuple(loop for loop in over if loop.extent > 1):
            term = quantized.without_zero_point(Reduction(term.type, (term,), step.name, over))
        return term if is_number(start, neutral) else folding.apply(step.name, term, start)
