"""Adds kernels to a module, and calls them at the current insertion point."""

import collections
from collections.abc import Sequence
from typing import Any

from iree.compiler import ir, passmanager

from iree_bench.presets.kernels import dot_products, emitting, folding, packing, schedule
from iree_bench.presets.kernels.cpus import Cpu
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import (
    Affine,
    Buffer,
    Expression,
    Load,
    Loop,
    Operation,
    load,
    volume,
)
from iree_bench.presets.kernels.schedule import Nest, Schedule

# What is counted, besides the kinds of kernels.
DOT_PRODUCT, LEFT_TO_IREE = "dot product", "left to IREE"

_PLACEHOLDER = "kernel_name"


def _tensor_type(shape: Sequence[int], element: Element) -> Any:
    return ir.RankedTensorType.get(list(shape), ir.Type.parse(str(element)))


def _tensor(buffer: Buffer) -> Any:
    if buffer.tensor is None:
        # A kernel sees only bytes, so booleans may come as integers.
        assert buffer.data is not None
        data, element = buffer.type.as_stored(buffer.data), buffer.type.stored
        value = ir.DenseElementsAttr.get(data, type=_tensor_type([buffer.size], element))
        return ir.Operation.create("arith.constant", [value.type], [], {"value": value}).result
    return buffer.tensor


def as_tensor(buffer: Buffer, type_: Any) -> Any:
    if buffer.tensor.type == type_:
        return buffer.tensor
    sizes = {"operandSegmentSizes": ir.DenseI32ArrayAttr.get([1, 0, 0])}
    return ir.Operation.create("flow.tensor.reshape", [type_], [buffer.tensor], sizes).result


def add_barrier() -> None:
    """Keeps IREE from scheduling a kernel before this point together with one after it."""
    zero = ir.IntegerAttr.get(index := ir.IndexType.get(), 0)
    unused = ir.Operation.create("arith.constant", [index], [], {"value": zero}).result
    ir.Operation.create("util.optimization_barrier", [index], [unused])


def _kind(nest: Nest) -> str:
    if not (total := nest.reduction):
        return "elementwise" if nest.expression.operation_count else "copy"
    factors = [{x for x in each.loads if x.loops} for each in total.term.operands[:2]]
    is_product = len(factors) == 2 and all(factors) and factors[0] != factors[1]
    is_difference = isinstance(total.term, Operation) and "sub" in total.term.name
    return "contraction" if is_product and not is_difference else "reduction"


class Dispatcher:
    def __init__(self, module: Any, cpu: Cpu, *, is_compact: bool) -> None:
        self.cpu, self.is_compact = cpu, is_compact
        self._module = module
        self._names: dict[str, str] = {}  # Of the executables, by their text.
        self.counts: collections.Counter[str] = collections.Counter()

    def copy(self, source: Load, innermost: Loop) -> Load:
        """The same values, in a new buffer in which `innermost` is contiguous."""
        loops = sorted(source.loops, key=lambda x: (x == innermost, -abs(source.index.stride(x))))
        buffer, index = Buffer(source.type, volume(loops)), Affine.row_major(loops)
        self.dispatch([Nest(loops, source, index)], buffer)
        return load(buffer, index)

    def _schedule(self, nest: Nest) -> Schedule:
        nest = schedule.normalized(nest)
        contiguous = [loop for loop in nest.loops if nest.destination.stride(loop) == 1]
        along = schedule.vector_loop(nest.expression, contiguous, self.cpu)
        expression: Expression = nest.expression
        if along and (total := nest.reduction) and self.cpu.vector_bits:
            steps = volume(nest.loops) * volume(total.over)
            for each in total.term.loads:
                if schedule.is_strided(each, along) and steps > 2 * volume(each.loops):
                    expression = folding.replaced(expression, each, self.copy(each, along))
        nest = Nest(nest.loops, expression, nest.destination)
        chosen = schedule.choose(nest, along, self.cpu, is_compact=self.is_compact)
        return packing.packed(chosen, saves_memory=self.cpu.saves_memory)

    def _executable(self, text: str, stem: str) -> str:
        """Returns its name. Layers of the same shape share one."""
        if text not in self._names:
            self._names[text] = f"{stem}_{len(self._names)}"
            parsed = ir.Module.parse(text.replace(_PLACEHOLDER, self._names[text]))
            passmanager.PassManager.parse("builtin.module(strip-debuginfo)").run(parsed.operation)
            with ir.InsertionPoint.at_block_begin(self._module.body):
                parsed.body.operations[0].operation.clone()
        return self._names[text]

    def dispatch(self, nests: Sequence[Nest], output: Buffer) -> None:
        """Fills `output`, of which each nest writes a part."""
        schedules = [*map(self._schedule, nests)]
        text = emitting.kernel_text(_PLACEHOLDER, schedules, output, self.cpu)
        main = max(schedules, key=lambda each: each.cost).nest
        loops = [*main.loops, *(main.reduction.over if main.reduction else ())]
        shape = "x".join(str(loop.extent) for loop in loops) or "1"
        name = self._executable(text, f"{_kind(main)}_{shape}")
        is_dot_product = main.reduction and dot_products.is_one(main.reduction)
        self.counts.update([_kind(main), *([DOT_PRODUCT] if is_dot_product else [])])
        operands = [*map(_tensor, emitting.inputs_of(schedules))]
        attributes = {
            "entry_points": ir.Attribute.parse(f"[@{name}::@{name}]"),
            "operandSegmentSizes": ir.DenseI32ArrayAttr.get([0, len(operands), 0, 0]),
        }
        result = _tensor_type([output.size], output.type)
        output.tensor = ir.Operation.create("flow.dispatch", [result], operands, attributes).result
