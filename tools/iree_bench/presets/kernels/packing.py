"""Lays a scheduled nest's constants out for its kernel."""

import dataclasses

import numpy as np

from iree_bench.presets.kernels import dot_products, folding, quantized, rescaling
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import (
    Affine,
    Buffer,
    Expression,
    Load,
    Operation,
    constant,
    load,
    rebuilt,
    transformed,
    values_of,
    volume,
)
from iree_bench.presets.kernels.schedule import Nest, Schedule

# The operations whose right operand may be a layer's scale or zero point.
_QUANTIZING = {"arith.addi", "arith.subi", "arith.muli", "arith.shrsi", rescaling.HIGH_PRODUCT}
# These are the same in every layer, and some have shorter instructions.
_USUAL_NUMBERS = {-128, -1, 1, 31, 128, 2**30}


def _widened(narrow: Expression, to: Element) -> Expression:
    """Unlike `folding.resized`, this leaves a constant narrow."""
    return narrow if narrow.type == to else Operation(to, (narrow,), "arith.extsi", None)


def _narrowest(table: Load, *, may_shift: bool = False) -> Expression:
    """Integer weights in the fewest bytes. To shift them into a byte's range costs an addition."""
    values = values_of(table, loops := folding.loops_of([table]))
    if (
        may_shift
        and table.type is Element.I32
        and loops
        and (offset := quantized.byte_offset(values))
    ):
        narrow = _widened(constant(values - offset, Element.I8, loops), Element.I32)
        return Operation(Element.I32, (narrow, constant(offset, Element.I32)), "arith.addi", None)
    for type_ in (
        (Element.I8, Element.I16, Element.I32) if loops and not table.type.is_float else ()
    ):
        limits = np.iinfo(type_.dtype)
        if type_.size < values.itemsize and (
            limits.min <= values.min() and values.max() <= limits.max
        ):
            return _widened(constant(values, type_, loops), table.type)
    return table


def _in_panels(schedule: Schedule, saves_memory: bool) -> Expression:
    """Lays the weights out in the order in which the reduction reads them."""
    nest, tile, total = schedule.nest, schedule.tile, schedule.nest.reduction
    in_term = set(total.term.nodes) if total else set()
    is_dot = bool(total and dot_products.is_one(total))

    def pack(node: Expression) -> Expression:
        if not (isinstance(node, Load) and node.is_constant and node.loops):
            return node
        if not (total and node in in_term):
            # A CPU multiplies 32-bit numbers into 64 bits faster than it does wider ones.
            return _narrowest(node) if node.type is Element.I64 else node
        along = tile.along
        outer = [loop for loop in nest.loops if loop != along]
        if along in total.over:
            loops = [*outer, *(loop for loop in total.over if loop != along), along]
            table = constant(values_of(node, loops), node.type, loops)
        elif along in node.loops:
            starts = np.arange(schedule.panel.extent) * tile.width
            places = np.minimum(starts, along.extent - tile.width)[:, None] + np.arange(tile.width)
            panels = values_of(node, [*outer, along, *total.over]).take(places, axis=len(outer))
            loops = [*outer, schedule.panel, *total.over, schedule.place_in_panel]
            table = constant(np.moveaxis(panels, len(outer) + 1, -1), node.type, loops)
        else:
            table = node
        return table if is_dot else _narrowest(table, may_shift=saves_memory)

    return transformed(nest.expression, pack)


def _with_parameters(expression: Expression, schedule: Schedule) -> Expression:
    """Loads the numbers that differ between quantized layers, so that those can share a kernel."""
    numbers: list[int] = []
    table = Buffer(Element.I32, 0, data=np.empty(0))

    def loaded(node: Expression) -> Expression:
        if not (isinstance(node, Operation) and node.name in _QUANTIZING):
            return node
        value, literal = node.operands
        if node.type not in (Element.I32, Element.I64) or not literal.is_constant or literal.loops:
            return node
        number, index = int(values_of(literal)), Affine(len(numbers))
        if node.name == rescaling.HIGH_PRODUCT and schedule.tile.along in value.loops:
            # LLVM finds the instruction for this product only between two whole vectors.
            index += Affine.of({schedule.place_in_panel: 1})
        elif number in _USUAL_NUMBERS or abs(number) >= 2**31:
            return node
        numbers.extend([number] * volume(index.strides))
        return rebuilt(node, [value, _widened(load(table, index), node.type)])

    expression = transformed(expression, loaded)
    table.data = np.array([*numbers, 0], np.int32)  # A buffer of one number would be a literal.
    table.size = table.data.size
    return expression


def packed(schedule: Schedule, *, saves_memory: bool) -> Schedule:
    nest, expression = schedule.nest, _with_parameters(_in_panels(schedule, saves_memory), schedule)
    return dataclasses.replace(schedule, nest=Nest(nest.loops, expression, nest.destination))
