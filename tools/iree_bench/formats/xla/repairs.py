"""Rewrites the StableHLO operations that IREE accepts and gets wrong."""

import dataclasses
import functools
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from iree_bench.base.arrays import Array
from iree_bench.formats import formulas, repairing
from iree_bench.formats.repairing import Repair
from iree_bench.mlir import constants, walking

_KEEPS_VALUES = ("stablehlo.broadcast_in_dim", "stablehlo.convert", "stablehlo.reshape")
_FUNCTIONS = {
    "abs": stablehlo.abs,
    "exp": stablehlo.exponential,
    "floor": stablehlo.floor,
    "log": stablehlo.log,
    "mul": stablehlo.multiply,
    "sqrt": stablehlo.sqrt,
    "sub": stablehlo.subtract,
    "where": stablehlo.select,
}
_COMPARISONS = {"equal": "EQ", "greater": "GT", "less": "LT"}


@dataclasses.dataclass(frozen=True)
class _Value(repairing.Value):
    """A tensor of floats, or a comparison of two."""

    value: Any

    def combine(self, function: str, /, *operands: Any) -> "_Value":
        given = [*map(self.like, operands)]
        if direction := _COMPARISONS.get(function):
            return _Value(
                stablehlo.compare(*given, stablehlo.ComparisonDirectionAttr.get(direction))
            )
        return _Value(_FUNCTIONS[function](*given))

    def like(self, other: Any) -> Any:
        """Makes a number a tensor of this one's type."""
        if isinstance(other, _Value):
            return other.value
        type_ = self.value.type
        number = ir.FloatAttr.get(type_.element_type, other)
        return stablehlo.constant(ir.DenseElementsAttr.get_splat(type_, number))


def _contents(value: Any) -> Array | None:
    """The numbers in a constant, in any shape."""
    while (made_by := walking.producer(value, *_KEEPS_VALUES)) is not None:
        value = made_by.operands[0]
    made_by = walking.producer(value, "stablehlo.constant")
    return None if made_by is None else constants.dense(made_by.attributes["value"])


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
    return _converted(formulas.power(x.combine, x, y).value, element)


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


REPAIRS = {
    "stablehlo.convert": Repair(_to_unsigned, _is_to_unsigned),
    "stablehlo.power": Repair(_power, _is_wrong_power),
    "stablehlo.reduce_window": Repair(_sliced_first, _only_samples),
}


def _write(operation: Any, repair: Repair) -> None:
    if not operation.result.type.has_static_shape:
        raise repairing.NotRepairable("its shape isn't static")
    with operation.location, ir.InsertionPoint(operation):
        result = repair.build(operation)
    walking.replace(operation, result)


def repair(module: Any) -> list[str]:
    """Changes the module in place, and returns what a result lists."""
    driver = repairing.Driver()
    with module.context:
        for each in walking.named(module.operation, *REPAIRS):
            driver.offer(each.name, each, [REPAIRS[each.name]], functools.partial(_write, each))
    return driver.summaries()
