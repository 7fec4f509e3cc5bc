"""Reads MLIR's types, constants and linalg.generic operations."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from iree.compiler import ir

from iree_bench.base.arrays import Array
from iree_bench.presets.kernels import folding, quantized
from iree_bench.presets.kernels.cpus import Cpu
from iree_bench.presets.kernels.expressions import (
    DTYPES,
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

Value: TypeAlias = Any
MlirOperation: TypeAlias = Any

# Indices are 32 bits wide.
MAX_ELEMENTS = 2**29

_BLOB_HEADER = 4  # A resource's alignment comes before its bytes.


def identity(combiner: str, type_: str) -> float:
    """Where a reduction starts."""
    if combiner in ("arith.addf", "arith.addi", "arith.maxui"):
        return 0
    if combiner in ("arith.maximumf", "arith.minimumf"):
        return -math.inf if combiner == "arith.maximumf" else math.inf
    if combiner in ("arith.maxsi", "arith.minsi") and type_ != "i1":
        limits = np.iinfo(DTYPES[type_])
        return limits.min if combiner == "arith.maxsi" else limits.max
    raise UnsupportedError


def scalar_type(type_: Any) -> str:
    name = "i32" if str(type_) == "index" else str(type_)
    if name not in DTYPES:
        raise UnsupportedError
    return name


def widens(expression: Expression) -> bool:
    """Whether it turns bfloat16 or int8 into float32."""
    match expression:
        case Operation(type="f32", name="arith.extf" | "arith.sitofp", operands=(narrow,)):
            return narrow.type in ("bf16", "i8")
    return False


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def shape_of(value: Value) -> list[int]:
    type_ = value.type
    if not (is_tensor(value) and type_.has_static_shape and type_.encoding is None):
        raise UnsupportedError
    if str(type_.element_type) not in DTYPES or not 0 < math.prod(type_.shape) <= MAX_ELEMENTS:
        raise UnsupportedError
    return list(type_.shape)


def producer(value: Value) -> MlirOperation | None:
    return None if isinstance(value.owner, ir.Block) else value.owner.operation


def _resource_bytes(attribute: Any) -> bytes | None:
    """MLIR's bindings give a resource's bytes only in a printed operation."""
    if not str(attribute).startswith("dense_resource<"):
        return None
    holder = ir.Operation.create(
        "arith.constant", [attribute.type], attributes={"value": attribute}, ip=False
    )
    text = holder.get_asm()
    holder.erase()
    return bytes.fromhex(text.partition(': "0x')[2].partition('"')[0])


def elements_of(attribute: Any, type_: str) -> Array | None:
    """A constant tensor's values, or only one if they are all the same."""
    if not isinstance(attribute, ir.DenseElementsAttr):
        data = _resource_bytes(attribute)
        return np.frombuffer(data, DTYPES[type_], offset=_BLOB_HEADER) if data else None
    if attribute.is_splat:
        return np.array([attribute.get_splat_value().value]).astype(DTYPES[type_])
    return np.asarray(attribute).view(DTYPES[type_]).reshape(-1)


def read_tensor(value: Value, attribute: Any) -> Tensor:
    """A tensor that exists already. `attribute` may be what it is a constant of."""
    shape, type_ = shape_of(value), str(value.type.element_type)
    data = None if type_ == "bf16" else elements_of(attribute, type_)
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


class Generic:
    """A linalg.generic's loops, and the indices at which it reads and writes."""

    def __init__(self, operation: MlirOperation) -> None:
        self.operands = list(operation.operands)
        self.results = list(operation.results)
        self.body = operation.regions[0].blocks[0]
        maps = [list(each.value.results) for each in operation.attributes["indexing_maps"]]
        extents = {
            index.position: size
            for operand, indices in zip(self.operands, maps, strict=True)
            for index, size in zip(indices, shape_of(operand) if indices else [], strict=True)
            if isinstance(index, ir.AffineDimExpr)
        }
        is_parallel = ["parallel" in str(each) for each in operation.attributes["iterator_types"]]
        if len(extents) < len(is_parallel) or not self.results:
            raise UnsupportedError
        self.loops = [Loop.new(extents[position]) for position in range(len(is_parallel))]
        self.reduced = tuple(
            loop for loop, kept in zip(self.loops, is_parallel, strict=True) if not kept
        )
        self.indices = [[_affine(index, self.loops) for index in each] for each in maps]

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


class ScalarReader:
    """Turns scalar operations into expressions. `stored` gives a tensor that can be indexed."""

    def __init__(
        self, cpu: Cpu, stored: Callable[[Value], Tensor], loops: Sequence[Loop] = ()
    ) -> None:
        self._cpu, self._stored, self._loops = cpu, stored, loops
        self.known: dict[Value, Expression] = {}

    def read(self, value: Value) -> Expression:
        if value not in self.known:
            found = self._read(value)
            # CPUs differ too much in how they compute with float16.
            types = {found.type, *(operand.type for operand in found.operands)}
            if "f16" in types and not found.is_constant:
                raise UnsupportedError
            if "bf16" in types and not (widens(found) or isinstance(found, Load)):
                raise UnsupportedError
            self.known[value] = found
        return self.known[value]

    def _read(self, value: Value) -> Expression:
        operation, type_ = producer(value), scalar_type(value.type)
        if operation is None or len(operation.results) != 1:
            raise UnsupportedError
        name, attributes = operation.name, operation.attributes
        if name == "arith.constant":
            if type_ == "bf16":
                raise UnsupportedError
            number = attributes["value"].value
            if str(value.type) == "index" and abs(number) > MAX_ELEMENTS:
                raise UnsupportedError
            return constant(number, type_)
        if name == "linalg.index":
            loop = self._loops[attributes["dim"].value]
            return constant(np.arange(loop.extent), type_, [loop])
        if name == "tensor.extract":
            tensor, *indices = operation.operands
            return self._extract(self._stored(tensor), [*map(self.read, indices)])
        if not name.startswith(("arith.", "math.")) or "roundingmode" in attributes:
            raise UnsupportedError
        operands = [*map(self.read, operation.operands)]
        if name == "arith.index_cast":
            return folding.resized(operands[0], type_)
        if name == "arith.index_castui":
            raise UnsupportedError
        predicate = attributes["predicate"].value if "predicate" in attributes else None
        applied = folding.apply(name, *operands, to=type_, predicate=predicate)
        return quantized.rescaled_in_32_bits(applied, self._cpu)

    def _extract(self, tensor: Tensor, indices: Sequence[Expression]) -> Expression:
        source = tensor.expression
        if not isinstance(source, Load) or source.operands:
            raise UnsupportedError
        index = Affine(source.index.offset)
        computed: Expression = constant(0, "i32")
        for loop, each in zip(tensor.loops, indices, strict=True):
            stride = source.index.stride(loop)
            if (affine := folding.as_affine(each)) is not None:
                index += affine * stride
            else:
                step = folding.apply("arith.muli", each, constant(stride, "i32"))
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
        if term.type in ("i1", "f16", "bf16"):
            raise UnsupportedError
        if over := tuple(loop for loop in over if loop.extent > 1):
            term = quantized.without_zero_point(Reduction(term.type, (term,), step.name, over))
        return term if is_number(start, neutral) else folding.apply(step.name, term, start)
