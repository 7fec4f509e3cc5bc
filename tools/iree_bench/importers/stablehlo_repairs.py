"""Rewrites the StableHLO operations that IREE accepts and gets wrong."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from iree_bench.base.arrays import Array
from iree_bench.contracts.parts import Node
from iree_bench.importers import formulas, repairing

_KEEPS_VALUES = ("stablehlo.broadcast_in_dim", "stablehlo.convert", "stablehlo.reshape")
_UNARY = {
    "abs": stablehlo.abs,
    "exp": stablehlo.exponential,
    "floor": stablehlo.floor,
    "log": stablehlo.log,
    "sqrt": stablehlo.sqrt,
}


def _binary(write: Callable[[Any, Any], Any]) -> Callable[["_Value", Any], "_Value"]:
    return lambda self, other: _Value(write(self.value, self.like(other)))


def _comparing(direction: str) -> Callable[[Any, Any], Any]:
    return lambda x, y: stablehlo.compare(x, y, stablehlo.ComparisonDirectionAttr.get(direction))


@dataclasses.dataclass(frozen=True)
class _Value:
    """A tensor of floats, or a comparison of two. Arithmetic on it writes operations."""

    value: Any

    __sub__, __mul__ = _binary(stablehlo.subtract), _binary(stablehlo.multiply)
    __lt__, __gt__ = _binary(_comparing("LT")), _binary(_comparing("GT"))
    equals = _binary(_comparing("EQ"))

    def like(self, other: Any) -> Any:
        """Makes a number a tensor of this one's type."""
        if isinstance(other, _Value):
            return other.value
        type_ = self.value.type
        number = ir.FloatAttr.get(type_.element_type, other)
        return stablehlo.constant(ir.DenseElementsAttr.get_splat(type_, number))


def _apply(function: formulas.Function, /, *operands: Any) -> _Value:
    if function == "where":
        condition, then, otherwise = operands
        like = then if isinstance(then, _Value) else otherwise
        return _Value(stablehlo.select(condition.value, like.like(then), like.like(otherwise)))
    if function == "equal":
        return _Value.equals(*operands)
    return _Value(_UNARY[function](operands[0].value))


def _contents(value: Any) -> Array | None:
    """The numbers in a constant, in any shape."""
    while isinstance(value, ir.OpResult) and value.owner.name in _KEEPS_VALUES:
        value = value.owner.operands[0]
    if not isinstance(value, ir.OpResult) or value.owner.name != "stablehlo.constant":
        return None
    elements = value.owner.attributes["value"]
    if not isinstance(elements, ir.DenseElementsAttr):
        return None
    if elements.is_splat:
        return np.array([elements.get_splat_value().value])
    is_readable = isinstance(value.type.element_type, ir.F32Type | ir.F64Type)
    return np.array(elements) if is_readable else None


def _is_float(value: Any) -> bool:
    return isinstance(value.type.element_type, ir.FloatType)


def _converted(value: Any, element: Any) -> Any:
    if value.type.element_type == element:
        return value
    return stablehlo.convert(ir.RankedTensorType.get(value.type.shape, element), value)


def _power(operation: Any) -> Any:
    element = operation.result.type.element_type
    wide = element if element.width >= 32 else ir.F32Type.get()
    x, y = (_Value(_converted(each, wide)) for each in operation.operands)
    return _converted(formulas.power(_apply, x, y).value, element)


def _is_wrong_power(operation: Any) -> bool:
    base, exponent = operation.operands
    return _is_float(base) and formulas.may_lose_sign(_contents(base), _contents(exponent))


def _to_unsigned(operation: Any) -> Any:
    """XLA gives 0 for a negative number, and IREE wraps it around."""
    x = _Value(operation.operands[0])
    return stablehlo.convert(operation.result.type, stablehlo.maximum(x.value, x.like(0)))


def _is_to_unsigned(operation: Any) -> bool:
    element = operation.result.type.element_type
    is_unsigned = isinstance(element, ir.IntegerType) and element.is_unsigned
    return is_unsigned and element.width >= 32 and _is_float(operation.operands[0])


def _only_samples(operation: Any) -> bool:
    """With windows of one, IREE computes only the sampled values of the input, for every reader."""
    pool = operation.opview
    is_padded = pool.padding is not None and np.any(np.array(pool.padding))
    if len(pool.results) > 1 or is_padded or max(pool.base_dilations or [1]) > 1:
        return False
    return bool(max(pool.window_dimensions, default=0) == 1 and max(pool.window_strides or [1]) > 1)


def _sliced_first(operation: Any) -> Any:
    x, pool = operation.operands[0], operation.clone().operation
    strides = [*operation.opview.window_strides]
    with ir.InsertionPoint(pool):
        pool.operands[0] = stablehlo.slice(x, [0] * x.type.rank, x.type.shape, strides)
    del pool.attributes["window_strides"]
    return pool.result


# By the operation's name: whether it needs the repair, and the repair.
REPAIRS = {
    "stablehlo.convert": (_is_to_unsigned, _to_unsigned),
    "stablehlo.power": (_is_wrong_power, _power),
    "stablehlo.reduce_window": (_only_samples, _sliced_first),
}


def repair(module: Any) -> list[str]:
    """Changes the module in place, and returns what a result lists."""
    found, applied, declined = [], [], []

    def note(operation: Any) -> Any:
        if operation.name in REPAIRS:
            found.append(operation)
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    for index, operation in enumerate(found):
        name, (is_needed, build) = operation.name, REPAIRS[operation.name]
        with module.context, repairing.reporting_crashes(Node(name, name)):
            if not is_needed(operation):
                continue
            if not operation.result.type.has_static_shape:
                declined.append(repairing.Decline(index, name, "its shape isn't static"))
                continue
            with operation.location, ir.InsertionPoint(operation):
                operation.result.replace_all_uses_with(build(operation))
            operation.erase()
            applied.append(f"{name}: rewritten with other operators")
    return repairing.summaries(dict.fromkeys(applied), declined)
