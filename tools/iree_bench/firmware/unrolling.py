"""Runs a module's host code at build time, and records the kernels that it would call.

It reads the IR of the compiler's phase `executable-targets`, in which the kernels are compiled and
the host code still says which ranges each of them reads and writes.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from iree.compiler import ir

from iree_bench.base import arrays
from iree_bench.base.errors import UserError, shorten
from iree_bench.base.signature import Signature
from iree_bench.compile import layers
from iree_bench.firmware import scalars, steps
from iree_bench.firmware.steps import Access, Allocation, Inference, Range, Step
from iree_bench.mlir.walking import children

MAX_OPERATIONS = 1_000_000

_REMEDY = "Export the model without that, or use iree_module and IREE's runtime."
_DYNAMIC = "it has a dynamic shape"
_STATE = "it keeps state in a variable, and not in an output that state names"
_READS_DATA = "its host code depends on a tensor's values, as control flow on data does"
_READ, _WRITE = 1, 2
# Steps run one after another, so these have nothing to do.
_SCHEDULING = (
    *("hal.buffer_view.assert", "hal.devices.get", "hal.element_type", "hal.encoding_type"),
    *("hal.fence.", "stream.cmd.discard", "stream.cmd.flush", "stream.cmd.invalidate"),
    *("stream.resource.dealloca", "stream.resource.release", "stream.resource.retain"),
    *("stream.timepoint.", "util.null", "util.status.check_ok"),
)
_RETURNS = ("hal.return", "scf.yield", "stream.yield", "util.return")

_Values = Sequence[Any]


def needs_runtime(reason: str, operation: Any = None) -> UserError:
    names = layers.names_in(str(operation.location)) if operation else []
    where = f" (at {shorten(names[0])})" if names else ""
    return UserError(f"The model needs IREE's runtime, since {reason}{where}.", _REMEDY)


def _groups(operation: Any, operands: _Values) -> list[_Values]:
    ends = [*itertools.accumulate(operation.attributes["operandSegmentSizes"], initial=0)]
    return [operands[start:end] for start, end in itertools.pairwise(ends)]


def _named(operations: Iterator[Any]) -> dict[str, Any]:
    return {x.attributes["sym_name"].value: x for x in operations if "sym_name" in x.attributes}


class _Interpreter:
    def __init__(self, module: Any, weights: Mapping[Any, bytes]) -> None:
        self._top_level = [*children(module.operation)]
        self._symbols = _named(iter(self._top_level))
        self._weights = {value: Allocation(data) for value, data in weights.items()}
        self._globals: dict[str, Any] = {}
        self._values: dict[Any, Any] = {}
        self._operation_count = 0
        self._initialized: set[Allocation] | None = None
        self.steps: list[Step] = []
        self.scratch_size = 0

    def initialize(self) -> None:
        """An arena keeps only state, so what an initializer computes is part of each inference."""
        for each in self._top_level:
            if each.name == "util.initializer":
                self._run(each.regions[0], [])
        self._initialized = {x.range.allocation for step in self.steps for x in step.accesses}

    def call(self, function: str, arguments: _Values) -> _Values:
        region = self._symbols[function].regions[0]
        if not len(region.blocks):
            raise needs_runtime(f"it calls {function} in another module")
        return self._run(region, arguments)

    def _run(self, region: Any, arguments: _Values) -> _Values:
        block = region.blocks[0]
        while True:
            self._values.update(zip(block.arguments, arguments, strict=True))
            for each in block.operations:
                operation, name = each.operation, each.operation.name
                self._count(operation)
                operands = [self._values[value] for value in operation.operands]
                if name in _RETURNS:
                    return operands
                if name == "cf.br":
                    block, arguments = operation.successors[0], operands
                elif name == "cf.cond_br":
                    (condition,), *branches = _groups(operation, operands)
                    block, arguments = operation.successors[1 - condition], branches[1 - condition]
                else:
                    results = self._evaluate(operation, operands)
                    # What is left over is a timepoint or a status, for which 0 means done.
                    padded = itertools.chain(results, itertools.repeat(0))
                    self._values.update(zip(operation.results, padded, strict=False))

    def _count(self, operation: Any) -> None:
        self._operation_count += 1
        if self._operation_count > MAX_OPERATIONS:
            reason = f"its loops take more than {MAX_OPERATIONS:,} operations to unroll"
            raise needs_runtime(reason, operation)

    def _evaluate(self, operation: Any, operands: _Values) -> _Values:
        if handler := _HANDLERS.get(operation.name):
            return handler(self, operation, operands) or []
        if (number := scalars.evaluate(operation, operands)) is not None:
            return [number]
        if operation.name.startswith(_SCHEDULING):
            return []
        reason = _REFUSED.get(operation.name, f"its host code uses {operation.name}")
        raise needs_runtime(reason, operation)

    def _record(self, step: Step, operation: Any) -> None:
        for each in step.accesses:
            is_kept = each.range.is_weights or each.range.allocation in (self._initialized or ())
            if each.writes and is_kept:
                raise needs_runtime(_STATE, operation)
        self.steps.append(step)

    def _load_global(self, operation: Any, _: _Values) -> _Values:
        name = operation.attributes["global"].value
        if name in self._globals:
            return [self._globals[name]]
        attributes = self._symbols[name].attributes
        initial = attributes["initial_value"] if "initial_value" in attributes else None  # noqa: SIM401
        is_number = isinstance(initial, ir.IntegerAttr | ir.BoolAttr | ir.FloatAttr)
        return [scalars.constant(initial)] if is_number else []

    def _store_global(self, operation: Any, operands: _Values) -> None:
        if self._initialized is not None:
            raise needs_runtime(_STATE, operation)
        self._globals[operation.attributes["global"].value] = operands[0]

    def _constant(self, operation: Any, _: _Values) -> _Values:
        allocation = self._weights[operation.attributes["value"]]
        return [Range(allocation, 0, len(allocation.contents or b""))]

    def _import(self, operation: Any, operands: _Values) -> _Values:
        if len(operands) > 2:  # The tensor and its size have dimensions between them.
            raise needs_runtime(_DYNAMIC, operation)
        return operands[:1]

    def _execute(self, operation: Any, operands: _Values) -> None:
        self._run(operation.regions[0], _groups(operation, operands)[0] if operands else [])

    def _fill(self, operation: Any, operands: _Values) -> None:
        target, _, offset, *length, value = operands
        width = -(-scalars.bits_of(operation.operands[-1].type) // 8)
        part = target.part(offset, length[0] if length else width)
        names = layers.names_in(str(operation.location))
        self._record(steps.fill(part, value.to_bytes(width, "little"), names), operation)

    def _store(self, operation: Any, operands: _Values) -> _Values:
        self._fill(operation, operands)
        return operands[:1]

    def _copy(self, operation: Any, operands: _Values) -> None:
        source, _, start, target, _, offset, size = operands
        names = layers.names_in(str(operation.location))
        step = steps.copy(source.part(start, size), target.part(offset, size), names)
        self._record(step, operation)

    def _dispatch(self, operation: Any, operands: _Values) -> None:
        workload, constants, resources, _, offsets, sizes = _groups(operation, operands)
        path = operation.attributes["entry_points"][0].value
        export = self._symbols[path[0]]
        for name in path[1:]:
            export = _named(children(export))[name]
        if "workgroup_local_memory" in export.attributes:
            needed = export.attributes["workgroup_local_memory"].value
            self.scratch_size = max(self.scratch_size, needed)
        kinds = [each.value for each in operation.attributes["resource_accesses"]]
        accesses = [
            Access(resource.part(offset, size), bool(kind & _READ), bool(kind & _WRITE))
            for resource, offset, size, kind in zip(resources, offsets, sizes, kinds, strict=True)
        ]
        workgroups = self._run(export.regions[0], [None, *workload])
        names = layers.names_in(str(operation.location))
        self._record(Step(path[-1], accesses, constants, workgroups, names), operation)

    def _if(self, operation: Any, operands: _Values) -> _Values:
        region = operation.regions[1 - operands[0]]
        return self._run(region, []) if len(region.blocks) else []

    def _call(self, operation: Any, operands: _Values) -> _Values:
        return self.call(operation.attributes["callee"].value, operands)


_HANDLERS: dict[str, Callable[[_Interpreter, Any, _Values], _Values | None]] = {
    "arith.select": lambda _, __, x: [x[1] if x[0] else x[2]],
    "scf.if": _Interpreter._if,
    "stream.cmd.concurrent": _Interpreter._execute,
    "stream.cmd.copy": _Interpreter._copy,
    "stream.cmd.dispatch": _Interpreter._dispatch,
    "stream.cmd.execute": _Interpreter._execute,
    "stream.cmd.fill": _Interpreter._fill,
    "stream.cmd.serial": _Interpreter._execute,
    "stream.resource.alloc": lambda _, __, x: [Range(Allocation(), 0, x[0])],
    "stream.resource.alloca": lambda _, __, x: [Range(Allocation(), 0, x[0])],
    "stream.resource.size": lambda _, __, x: [x[0].size],
    "stream.resource.store": _Interpreter._store,
    "stream.resource.subview": lambda _, __, x: [x[0].part(x[2], x[3])],
    "stream.resource.try_map": lambda _, __, x: [1, x[0].part(x[1], x[2])],
    "stream.tensor.export": _Interpreter._import,
    "stream.tensor.import": _Interpreter._import,
    "stream.timepoint.await": lambda _, operation, x: _groups(operation, x)[0],
    "util.assume.int": lambda _, __, x: x,
    "util.buffer.constant": _Interpreter._constant,
    "util.call": _Interpreter._call,
    "util.global.load": _Interpreter._load_global,
    "util.global.store": _Interpreter._store_global,
    "util.optimization_barrier": lambda _, __, x: x,
}
_REFUSED = {
    "hal.buffer_view.dim": _DYNAMIC,
    "stream.cmd.parameter.load": "its weights are in a parameter archive",
    "stream.resource.load": _READS_DATA,
}


def unroll(module: Any, signature: Signature, weights: Mapping[Any, bytes]) -> Inference:
    """`weights` has the bytes of each constant buffer's attribute."""
    interpreter = _Interpreter(module, weights)
    interpreter.initialize()
    inputs = [Range(Allocation(), 0, arrays.byte_count(x.type)) for x in signature.inputs]
    results = zip(signature.outputs, interpreter.call(signature.function, inputs), strict=True)
    outputs = [result.part(0, arrays.byte_count(tensor.type)) for tensor, result in results]
    return Inference(inputs, interpreter.steps, outputs, interpreter.scratch_size)
