"""Decides which of a block's tensors are stored, and in what layout.

A tensor stays an expression for as long as it can, so that it becomes part of its user's kernel.
An operation that can't be read is left as it is, and gets its operands in row-major order.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from iree.compiler import ir

from iree_bench.mlir.walking import Value, producer, within
from iree_bench.presets.kernels import dispatches, folding, quantized, reading, schedule, sharing
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import (
    Affine,
    Buffer,
    Expression,
    Load,
    Loop,
    Operation,
    UnsupportedError,
    load,
    volume,
)
from iree_bench.presets.kernels.reading import Generic, MlirOperation, ScalarReader
from iree_bench.presets.kernels.schedule import Nest
from iree_bench.presets.kernels.tensors import Tensor

# The runtime limits a kernel's bindings and their offsets to 64 each.
_MOST_BUFFERS = 24
_MOST_OPERATIONS = 150
# Computing these again for each user is faster than storing them.
_CHEAP = {"arith.addf", "arith.subf", "arith.mulf"}
# After a padded buffer, so that a dot product may read a whole word at its end.
_SLACK = 3


def _is_stored(expression: Expression) -> bool:
    return isinstance(expression, Load) and not expression.operands


def _is_narrow_weight(expression: Expression) -> bool:
    """Weights outside the module are widened as they are read, since storing would move more."""
    narrow = expression.operands[0] if reading.widens(expression) else None
    return isinstance(narrow, Load) and not narrow.operands and narrow.buffer.is_unpacked


def _is_cheap(expression: Expression) -> bool:
    if not (isinstance(expression, Operation) and expression.name in _CHEAP):
        return False
    whole = [each for each in expression.operands if each.loops == expression.loops]
    return all(map(_is_stored, expression.operands)) and len(whole) == 1


def _buffer_count(expressions: Sequence[Expression]) -> int:
    return len(
        {
            each.buffer
            for expression in expressions
            for each in expression.loads
            if each.loops or not each.is_constant
        }
    )


def _main_location(tensors: Sequence[Tensor]) -> Any:
    computed = [each for each in tensors if each.location and not _is_stored(each.expression)]
    main = max(computed, key=lambda each: len(each.expression.reductions), default=None)
    return main.location if main else ir.Location.current


class BlockRewriter:
    def __init__(
        self,
        block: Any,
        dispatcher: dispatches.Dispatcher,
        initial_values: Mapping[str, Any],  # Of the globals that never change.
        outer_tensors: Mapping[Value, Tensor],
        outer_constants: Iterable[Value] = (),
    ) -> None:
        self._operations = [each.operation for each in block.operations]
        self._dispatcher, self._cpu = dispatcher, dispatcher.cpu
        self._initial_values = initial_values
        self._tensors = {
            value: each for value, each in outer_tensors.items() if each.expression.is_constant
        }
        self._replaced: set[Value] = set()  # The results that are now expressions.
        self._in_row_major: dict[Value, Value] = {}
        self._constants = {*outer_constants}  # The values that no input can change.

    def _tensor(self, value: Value) -> Tensor:
        if value not in self._tensors:
            made_by, attribute = producer(value), None
            if made_by and made_by.name == "arith.constant":
                attribute = made_by.attributes["value"]
            elif made_by and made_by.name == "util.global.load":
                attribute = self._initial_values.get(made_by.attributes["global"].value)
            self._tensors[value] = reading.read_tensor(value, attribute)
        return self._tensors[value]

    # Storing.

    def _layout(self, tensor: Tensor) -> list[int]:
        """The axes, outermost first. The one that makes the best vectors goes last."""
        varying = [loop for loop in tensor.loops if loop in tensor.expression.loops]
        along = schedule.vector_loop(tensor.expression, varying, self._cpu)
        return sorted(range(len(tensor.loops)), key=lambda axis: tensor.loops[axis] == along)

    def _store(self, tensor: Tensor) -> Tensor:
        if _is_narrow_weight(tensor.expression):
            return tensor
        # Quantized values are stored as bytes, and widened by whatever reads them.
        narrow = quantized.as_bytes(tensor.expression)
        if narrow and not narrow.zero_point.reductions:
            stored = self._store(Tensor(tensor.loops, narrow.stored, tensor.location))
            tensor.expression = folding.replaced(
                tensor.expression, narrow.stored, stored.expression
            )
            return tensor
        return self._store_whole(tensor)

    def _store_whole(self, tensor: Tensor) -> Tensor:
        if not _is_stored(tensor.expression):
            order = (tensor.loops[axis] for axis in self._layout(tensor))
            self._store_in_order(tensor, [x for x in order if x in tensor.expression.loops])
        return tensor

    def _store_in_order(self, tensor: Tensor, loops: Sequence[Loop]) -> Buffer:
        buffer = Buffer(tensor.expression.type, volume(loops))
        self._write(buffer, [(tensor, Affine.row_major(loops))], loops=loops)
        return buffer

    def _write(
        self,
        buffer: Buffer,
        parts: Sequence[tuple[Tensor, Affine]],
        loops: Sequence[Loop] | None = None,
    ) -> None:
        """Writes each tensor at its index. One that wasn't stored yet is then read from there."""
        tensors = [tensor for tensor, _ in parts]
        is_crowded = _buffer_count([each.expression for each in tensors]) > _MOST_BUFFERS
        for tensor, index in parts:
            along = schedule.vector_loop(
                tensor.expression,
                [x for x in tensor.loops if x in tensor.expression.loops],
                self._cpu,
            )
            is_scattered = tensor.expression.reductions and index.stride(along) > 1
            if is_scattered or (is_crowded and len(parts) > 1):
                self._store_whole(tensor)
        nests = [Nest(x.loops if loops is None else loops, x.expression, at) for x, at in parts]
        with _main_location(tensors):
            self._dispatcher.dispatch(nests, buffer)
        for tensor, index in parts:
            if not _is_stored(tensor.expression):
                tensor.expression = load(buffer, index)

    def _row_major(self, tensor: Tensor) -> Buffer:
        found = tensor.expression
        if (
            isinstance(found, Load)
            and not found.operands
            and found.buffer.data is None
            and (found.index, found.buffer.size)
            == (Affine.row_major(tensor.loops), volume(tensor.loops))
        ):
            return found.buffer
        return self._store_in_order(tensor, tensor.loops)

    # The operations that are understood. Each returns its results.

    def _operands(self, generic: Generic) -> dict[int, Tensor]:
        """Those that the body reads, of which at most one still holds a reduction."""
        operands = {
            position: self._tensor(value)
            for position, value in enumerate(generic.operands)
            if generic.is_read(position) and reading.is_tensor(value)
        }
        first_output = len(generic.operands) - len(generic.results)
        for position, tensor in operands.items():
            loops = {*generic.loops} - ({*generic.reduced} if position >= first_output else set())
            is_read_again = volume(loops) > volume(tensor.expression.loops)
            if is_read_again or (generic.reduced and tensor.expression.reductions):
                self._store(tensor)

        def is_too_much() -> bool:
            read = [x.at(generic.indices[position]) for position, x in operands.items()]
            return (
                len({total for each in read for total in each.reductions}) > 1
                or sum(each.operation_count for each in read) > _MOST_OPERATIONS
                or _buffer_count(read) > _MOST_BUFFERS // 2
            )

        for tensor in sorted(operands.values(), key=lambda each: -len(each.expression.reductions)):
            if is_too_much():
                self._store_whole(tensor)
        return operands

    def _generic(self, operation: MlirOperation) -> Iterator[Tensor | None]:
        generic, reads_only_constants = Generic(operation), self._reads_only_constants(operation)
        operands = self._operands(generic)
        reader = ScalarReader(
            self._cpu, lambda x: self._store_whole(self._tensor(x)), generic.loops
        )
        first_output = len(generic.operands) - len(generic.results)
        read = {position: x.at(generic.indices[position]) for position, x in operands.items()}
        for position, argument in enumerate(generic.body.arguments):
            if not reading.is_tensor(generic.operands[position]):
                reader.known[argument] = reader.read(generic.operands[position])
            elif position in read and not (generic.reduced and position >= first_output):
                reader.known[argument] = read[position]

        summed = [each for each in operands.values() if each.expression.reductions]
        location = summed[0].location if summed else operation.location
        yielded = [*generic.body.operations][-1].operands
        for position, (result, value) in enumerate(
            zip(generic.results, yielded, strict=True), first_output
        ):
            if not [*result.uses]:
                yield None
                continue
            if not generic.reduced:
                expression = reader.read(value)
            elif position in read:
                accumulator = generic.body.arguments[position]
                expression = reader.reduce(value, accumulator, read[position], generic.reduced)
            else:
                raise UnsupportedError
            self._check(expression, [*read.values()])
            # IREE would run the kernel as it compiles, on a CPU that may lack its dot products.
            if generic.reduced and reads_only_constants and not expression.is_constant:
                raise UnsupportedError
            if expression.is_constant and generic.results[1:]:
                raise UnsupportedError  # IREE would get it for this result alone, and fail.
            yield Tensor(generic.result_loops(position), expression, location)

    def _check(self, expression: Expression, operands: Sequence[Expression]) -> None:
        if not expression.is_constant:
            # IREE evaluates the constants that can't be folded here.
            if not any(each.buffer.data is None for each in expression.loads):
                raise UnsupportedError
            if Element.F16 in {node.type for node in expression.nodes}:
                raise UnsupportedError
            if _buffer_count([expression]) > _MOST_BUFFERS:
                raise UnsupportedError
            return
        # In a compact module, weights that were saved in fewer bits stay so.
        is_narrow = any(x.type.size < 4 and len(x.loops) > 1 for x in operands)
        if self._dispatcher.is_compact and is_narrow and expression.type is Element.F32:
            raise UnsupportedError

    def _reshaped(self, tensor: Tensor, operation: MlirOperation) -> Tensor:
        shape = reading.shape_of(operation.result)
        if tensor.expression.reductions and not tensor.reshaped(shape):
            self._store_whole(tensor)
        if reshaped := tensor.reshaped(shape):
            return reshaped
        if tensor.expression.is_constant:
            return tensor.constant_in(shape)
        return Tensor.in_buffer(self._row_major(tensor), shape)

    def _reshape(self, operation: MlirOperation) -> Iterator[Tensor]:
        yield self._reshaped(self._tensor(operation.operands[0]), operation)

    def _slice(self, operation: MlirOperation) -> Iterator[Tensor]:
        source, *dynamic = operation.operands
        if dynamic:
            raise UnsupportedError
        parts = ([*operation.attributes[f"static_{x}"]] for x in ("offsets", "sizes", "strides"))
        reading.shape_of(operation.result)
        yield self._reshaped(self._tensor(source).sliced(*parts), operation)

    def _assemble(
        self,
        operation: MlirOperation,
        parts: Sequence[tuple[Tensor, Sequence[int]]],
        slack: int = 0,
    ) -> Tensor:
        """A new tensor that has each part at its offsets, in the layout that suits the largest."""
        if all(tensor.expression.is_constant for tensor, _ in parts):
            raise UnsupportedError
        loops = [*map(Loop.new, reading.shape_of(operation.result))]
        main = max((x for x, _ in parts), key=lambda tensor: volume(tensor.expression.loops))
        if main.expression.type in (Element.F16, Element.BF16):
            raise UnsupportedError
        index = Affine.row_major([loops[axis] for axis in self._layout(main)])
        buffer = Buffer(main.expression.type, volume(loops) + slack)
        placed = []
        for tensor, offsets in parts:
            axes = zip(loops, tensor.loops, offsets, strict=True)
            placed.append((tensor, index.at({x: Affine.of({y: 1}, at) for x, y, at in axes})))
        self._write(buffer, placed)
        return Tensor(loops, load(buffer, index))

    def _pad(self, operation: MlirOperation) -> Iterator[Tensor]:
        source, *dynamic = operation.operands
        low, high = ([*operation.attributes[f"static_{end}"]] for end in ("low", "high"))
        if dynamic or min(*low, *high, 0) < 0:
            raise UnsupportedError
        filler = [*operation.regions[0].blocks[0].operations][-1].operands[0]
        padding = ScalarReader(self._cpu, lambda x: self._store_whole(self._tensor(x))).read(filler)
        inner, outer = reading.shape_of(source), reading.shape_of(operation.result)
        parts: list[tuple[Tensor, Sequence[int]]] = [(self._tensor(source), low)]
        for axis, size in enumerate(inner):
            for start, extent in (0, low[axis]), (low[axis] + size, high[axis]):
                if extent:
                    loops = [*map(Loop.new, [*inner[:axis], extent, *outer[axis + 1 :]])]
                    offsets = [*low[:axis], start, *[0] * (len(low) - axis - 1)]
                    parts.append((Tensor(loops, padding), offsets))
        yield self._assemble(operation, parts, _SLACK if padding.type is Element.I8 else 0)

    def _concatenate(self, operation: MlirOperation) -> Iterator[Tensor]:
        if len(operation.operands) > _MOST_BUFFERS:
            raise UnsupportedError
        axis, start, parts = operation.attributes["dim"].value, 0, []
        for tensor in map(self._tensor, operation.operands):
            parts.append((tensor, [start * (at == axis) for at in range(len(tensor.loops))]))
            start += tensor.loops[axis].extent
        yield self._assemble(operation, parts)

    def _translate(self, operation: MlirOperation) -> bool:
        readers: dict[str, Callable[[MlirOperation], Iterator[Tensor | None]]] = {
            "tensor.collapse_shape": self._reshape,
            "tensor.concat": self._concatenate,
            "tensor.expand_shape": self._reshape,
            "tensor.extract_slice": self._slice,
            "tensor.pad": self._pad,
        }
        reader = self._generic if reading.is_structured(operation) else readers.get(operation.name)
        if not reader:
            return False
        if not self._replaced & {*operation.results}:
            try:
                tensors = [*reader(operation)]
            except UnsupportedError:
                return False
            for result, tensor in zip(operation.results, tensors, strict=True):
                if tensor:
                    self._tensors[result] = tensor
                    self._replaced.add(result)
        return True

    def _share(self, result: Value, users: Sequence[MlirOperation]) -> None:
        """Stores what several kernels read. If one wants it padded, all read that copy."""
        tensor = self._tensors[result]
        if _is_stored(tensor.expression) or _is_cheap(tensor.expression):
            return
        for user in users:
            if user.name == "tensor.pad" and sharing.pads_with_constant(user):
                self._translate(user)
                break
        self._store(tensor)

    def _keeps_its_form(self, value: Value) -> bool:
        """IREE gives each scan its own copy of a linalg.fill to write to, but of nothing else."""
        made_by = producer(value)
        is_fill = made_by is not None and made_by.name == "linalg.fill"
        return is_fill or self._tensors[value].expression.is_constant

    def _note_constants(self, operation: MlirOperation, *, reads_only_constants: bool) -> None:
        for result in operation.results:
            has_folded = result in self._replaced and self._tensors[result].expression.is_constant
            if reads_only_constants or has_folded:
                self._constants.add(result)

    def _reads_only_constants(self, operation: MlirOperation) -> bool:
        if operation.name == "util.global.load":
            return operation.attributes["global"].value in self._initial_values
        return sharing.read_from_outside(operation) <= self._constants

    def _leave(self, operation: MlirOperation, *, is_constant: bool) -> None:
        if operation.name.startswith(("linalg.", "iree_linalg_ext.")):
            self._dispatcher.counts[dispatches.LEFT_TO_IREE] += 1
        for user in within(operation):
            for position, value in enumerate(user.operands):
                if value in self._replaced and not self._keeps_its_form(value):
                    if value not in self._in_row_major:
                        buffer = self._row_major(self._tensors[value])
                        self._in_row_major[value] = dispatches.as_tensor(buffer, value.type)
                    user.operands[position] = self._in_row_major[value]
        # IREE moves a constant loop to an initializer, and can't schedule our kernels there.
        if is_constant or not operation.name.startswith("scf.") or not len(operation.regions):
            return
        # IREE can miss a dependency that goes through a loop, and then fails to compile.
        dispatches.add_barrier()
        for region in operation.regions:
            for block in region.blocks:
                BlockRewriter(
                    block, self._dispatcher, self._initial_values, self._tensors, self._constants
                ).rewrite()

    def rewrite(self) -> None:
        shared, translated = sharing.shared_results(self._operations), []
        for operation in self._operations:
            with ir.InsertionPoint(operation), operation.location:
                is_constant = self._reads_only_constants(operation)
                is_translated = self._translate(operation)
                self._note_constants(operation, reads_only_constants=is_constant)
                if not is_translated:
                    self._leave(operation, is_constant=is_constant)
                    continue
                translated.append(operation)
                for result in operation.results:
                    if result in self._replaced and result in shared:
                        self._share(result, shared[result])
        for operation in reversed(translated):
            if not any([*result.uses] for result in operation.results):
                operation.erase()
