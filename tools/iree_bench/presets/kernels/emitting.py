"""Writes scheduled loop nests as one kernel, in MLIR's vector dialect."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from iree_bench.presets.kernels import dot_products, reading, rescaling
from iree_bench.presets.kernels.code import Code, Register, type_text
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
    operands_first,
    values_of,
)
from iree_bench.presets.kernels.schedule import Schedule

# A workgroup gets at least this many instructions, which take some microseconds.
_WORKGROUP_COST = 30_000
_MOST_WORKGROUPS = 64
_TILES_PER_WORKGROUP = 8  # Enough to divide them nearly evenly.

_KERNEL = """\
stream.executable private @{name} {{
  stream.executable.export public @{name} workgroups() -> (index, index, index) {{
    %count = arith.constant {workgroups} : index
    %one = arith.constant 1 : index
    stream.return %count, %one, %one : index, index, index
  }}
  builtin.module {{
    func.func @{name}({arguments}) {{
{body}
      return
    }}
  }}
}}
"""


class Place(NamedTuple):
    """A loop's index. The constant part is apart, so that neighbouring loads share an address."""

    start: Register | None = None
    offset: int = 0


Point = Mapping[Loop, Place]


def _memref(buffer: Buffer) -> str:
    return f"memref<{buffer.size}x{buffer.type.stored}>"


def _is_literal(node: Load) -> bool:
    return node.is_constant and node.buffer.size == 1


class _NestWriter:
    def __init__(
        self, code: Code, memrefs: Mapping[Buffer, Register], schedule: Schedule, cpu: Cpu
    ) -> None:
        self._code, self._memrefs, self._schedule, self._cpu = code, memrefs, schedule, cpu
        self._nest, self._tile = schedule.nest, schedule.tile
        total = self._nest.reduction
        self._sums_lanes = bool(total and self._tile.along in total.over)
        # The accumulators go through the stack, so that one loop can finish all the rows.
        self._offsets = [0] if self._sums_lanes else self._tile.vector_offsets
        self._lanes = 1 if self._sums_lanes else self._tile.lanes
        if total:
            count = self._tile.rows * len(self._offsets)
            self._sums_type = f"memref<{count}x{type_text(total.type, self._lanes)}>"
            self._sums = code.new_name()
            code.lines.append(f"{self._sums} = memref.alloca() : {self._sums_type}")

    def _address(self, index: Affine, point: Point) -> Register:
        code = self._code
        address, offset = code.number(0), index.offset
        for loop, place in point.items():
            if stride := index.stride(loop):
                offset += stride * place.offset
                if place.start:
                    step = code.apply("arith.muli", place.start, stride)
                    address = code.apply("arith.addi", address, step)
        return code.apply("arith.addi", address, offset) if offset else address

    def _read(self, buffer: Buffer, address: Register, count: int) -> Register:
        element = buffer.type.stored
        source = f"{self._memrefs[buffer]}[{address}] : {_memref(buffer)}"
        if count == 1:
            return self._code.value(f"memref.load {source}", element)
        return self._code.value(f"vector.load {source}, vector<{count}x{element}>", element, count)

    def _gather(self, buffer: Buffer, address: Register, offsets: Register) -> Register:
        code, element, lanes = self._code, buffer.type.stored, offsets.lanes
        mask = code.broadcast(code.number(1, Element.I1), lanes)
        unused = code.broadcast(code.number(0, element), lanes)
        types = f"{_memref(buffer)}, {offsets.type}, {mask.type}, {unused.type} into {unused.type}"
        text = f"vector.gather {self._memrefs[buffer]}[{address}][{offsets}], {mask}, {unused}"
        return code.value(f"{text} : {types}", element, lanes)

    def _load_word(self, node: Load, point: Point, lanes: int) -> Register:
        """A row's operand, which every lane shares."""
        code, tile, total = self._code, self._tile, self._nest.reduction
        assert total
        per_word = node.type.size // node.buffer.type.size
        words, lane = 1, 0
        if tile.by_lane:
            inner = total.over[-1]
            words, lane = tile.unrolled, point[inner].offset
            point = {**point, inner: Place(point[inner].start)}
        elements = self._read(node.buffer, self._address(node.index, point), words * per_word)
        if node.type is Element.I16:  # As bytes, since MLIR drops the sign as it widens a bitcast.
            return code.shuffle(elements, [0, 1] * lanes)
        loaded = code.bitcast(elements, node.type)
        return code.shuffle(loaded, [lane] * lanes)

    def _load(self, node: Load, offsets: Sequence[Register], point: Point, lanes: int) -> Register:
        code, address = self._code, self._address(node.index, point)
        stride = node.index.stride(self._tile.along)
        stride += node.index.stride(self._schedule.place_in_panel)
        if offsets and offsets[0].lanes == 1:
            offset, offsets = code.apply("arith.index_cast", offsets[0], to=Element.INDEX), []
            address = code.apply("arith.addi", address, offset)
        if lanes > 1 and (offsets or stride not in (0, 1)):
            places = code.numbers([lane * stride for lane in range(lanes)], Element.I32)
            places = code.apply("arith.addi", places, *offsets) if offsets else places
            loaded = self._gather(node.buffer, address, places)
        else:
            loaded = self._read(node.buffer, address, lanes if stride else 1)
        return (
            code.apply("arith.trunci", loaded, to=Element.I1) if node.type is Element.I1 else loaded
        )

    def _evaluate(
        self, root: Expression, point: Point, lanes: int, known: dict[Expression, Register]
    ) -> Register:
        for node in operands_first(root, known):
            known[node] = self._compute(node, [known[each] for each in node.operands], point, lanes)
        return known[root]

    def _compute(
        self, node: Expression, operands: Sequence[Register], point: Point, lanes: int
    ) -> Register:
        code, total = self._code, self._nest.reduction
        if isinstance(node, Operation) and node.name == rescaling.HIGH_PRODUCT:
            wide = [code.apply("arith.extsi", each, to=Element.I64) for each in operands]
            high = code.apply("arith.shrui", code.apply("arith.muli", *wide), 32)
            result = code.apply("arith.trunci", high, to=Element.I32)
        elif isinstance(node, Operation) and node.operands[0].type is Element.BF16:
            bits = code.apply(
                "arith.shli", code.apply("arith.extui", *operands, to=Element.I32), 16
            )
            result = code.apply("arith.bitcast", bits, to=Element.F32)
        elif isinstance(node, Operation):
            result = code.apply(node.name, *operands, to=node.type, predicate=node.predicate)
        else:
            assert isinstance(node, Load)
            is_shared = not node.is_constant and self._tile.along not in node.loops
            in_step = total is not None and total.over[-1] in point
            if _is_literal(node) and node.type is Element.BF16:
                result = code.number(node.type.as_stored(values_of(node)), node.type.stored)
            elif _is_literal(node):
                result = code.number(values_of(node), node.type)
            elif node.type != node.buffer.type or (self._tile.by_lane and is_shared and in_step):
                result = self._load_word(node, point, lanes)
            else:
                result = self._load(node, operands, point, lanes)
        return result

    def _moved(self, point: Point, loop: Loop | None, by: int) -> Point:
        if not loop:
            return point
        moved = {**point, loop: Place(point[loop].start, point[loop].offset + by)}
        if loop == self._tile.along:
            moved[self._schedule.place_in_panel] = Place(None, by)
        return moved

    def _accumulate(
        self, total: Reduction, point: Point, sums: list[Register], vector: int, skipped: int = 0
    ) -> Iterator[None]:
        """Adds one vector of each row, but for its first lanes, and yields after each."""
        code, tile, term = self._code, self._tile, total.term
        for row in range(tile.rows):
            at = row * len(tile.vector_offsets) + vector
            here = self._moved(point, tile.across, row)
            if self._cpu.dot_product and isinstance(term, Operation) and dot_products.is_one(total):
                operands = [self._evaluate(x, here, sums[at].lanes, {}) for x in term.operands]
                sums[at] = dot_products.write(code, self._cpu.dot_product, term, operands, sums[at])
            else:
                value = self._evaluate(term, here, tile.lanes, {})
                combined = code.apply(total.combiner, sums[at], value)
                if skipped:
                    is_new = code.numbers(
                        [lane >= skipped for lane in range(tile.lanes)], Element.I1
                    )
                    combined = code.apply("arith.select", is_new, combined, sums[at])
                sums[at] = combined
            yield

    def _step(self, total: Reduction, point: Point, sums: list[Register]) -> None:
        vectors = [
            self._accumulate(total, self._moved(point, self._tile.along, offset), sums, number)
            for number, offset in enumerate(self._tile.vector_offsets)
        ]
        # Row by row, so that a row's operand needs its register only briefly.
        for _ in zip(*vectors, strict=True):
            pass

    def _reduce(self, total: Reduction, point: Point) -> list[Register]:
        code, tile = self._code, self._tile
        start = code.number(reading.identity(total.combiner, total.type), total.type)
        sums = [code.broadcast(start, tile.lanes)] * (tile.rows * len(tile.vector_offsets))
        *outer, inner = sorted(total.over, key=lambda loop: loop == tile.along)
        step = tile.width if self._sums_lanes else tile.unrolled
        with contextlib.ExitStack() as loops:
            for loop in outer:
                point = {**point, loop: Place(loops.enter_context(code.repeat(loop.extent, sums)))}
            with code.repeat(inner.extent // step, sums) as index:
                first = code.apply("arith.muli", index, step)
                for offset in range(tile.unrolled):
                    self._step(total, {**point, inner: Place(first, offset)}, sums)
            left_over = range(inner.extent // step * step, inner.extent, tile.lanes)
            for vector, wanted in enumerate(left_over):
                offset = min(wanted, inner.extent - tile.lanes)
                last = {**point, inner: Place(None, offset)}
                list(self._accumulate(total, last, sums, vector, wanted - offset))
        return [*self._sum_lanes(total, sums)] if self._sums_lanes else sums

    def _sum_lanes(self, total: Reduction, sums: Sequence[Register]) -> Iterator[Register]:
        code, count = self._code, len(self._tile.vector_offsets)
        kind = {"arith.addf": "add", "arith.addi": "add"}.get(total.combiner, total.combiner[6:])
        for row in range(self._tile.rows):
            vector, *others = sums[row * count : (row + 1) * count]
            for other in others:
                vector = code.apply(total.combiner, vector, other)
            text = f"vector.reduction <{kind}>, {vector} : {vector.type} into {total.type}"
            yield code.value(text, total.type) if vector.lanes > 1 else vector

    def _store(self, output: Buffer, value: Register, point: Point) -> None:
        code = self._code
        if value.element is Element.I1:
            value = code.apply("arith.extui", value, to=Element.I8)
        value = code.broadcast(value, self._lanes)
        address = self._address(self._nest.destination, point)
        place = f"{value}, {self._memrefs[output]}[{address}] : {_memref(output)}"
        is_vector = value.lanes > 1
        code.lines.append(
            f"vector.store {place}, {value.type}" if is_vector else f"memref.store {place}"
        )

    def _write_tile(self, output: Buffer, point: Point) -> None:
        code, tile, total = self._code, self._tile, self._nest.reduction
        for number, each in enumerate(self._reduce(total, point) if total else []):
            place = f"{self._sums}[{code.number(number)}] : {self._sums_type}"
            code.lines.append(f"memref.store {each}, {place}")
        with code.repeat(tile.rows) as row:
            if tile.across and (first := point[tile.across].start):
                point = {**point, tile.across: Place(code.apply("arith.addi", first, row))}
            for number, offset in enumerate(self._offsets):
                here = point if self._sums_lanes else self._moved(point, tile.along, offset)
                known: dict[Expression, Register] = {}
                if total:
                    at = code.apply("arith.muli", row, len(self._offsets))
                    at = code.apply("arith.addi", at, number)
                    text = f"memref.load {self._sums}[{at}] : {self._sums_type}"
                    known[total] = code.value(text, total.type, self._lanes)
                value = self._evaluate(self._nest.expression, here, self._lanes, known)
                self._store(output, value, here)

    @contextlib.contextmanager
    def _tile_numbers(self, workgroups: int) -> Iterator[list[Register]]:
        """Loops over this workgroup's tiles. The outer loops are shared out as one."""
        code, counts = self._code, [*map(self._tile.count, self._nest.loops)]
        products = [1, *itertools.accumulate(counts, lambda a, b: a * b)]
        is_enough = [
            n % workgroups == 0 or n >= workgroups * _TILES_PER_WORKGROUP for n in products
        ]
        shared = [*is_enough, True].index(True)
        numbers: list[Register] = []
        with contextlib.ExitStack() as loops:
            if workgroups > 1:
                group = code.value("stream.dispatch.workgroup.id[0] : index")
                total = math.prod(counts[:shared])
                start, end = (
                    code.apply("arith.divui", code.apply("arith.muli", each, total), workgroups)
                    if total % workgroups
                    else code.apply("arith.muli", each, total // workgroups)
                    for each in (group, code.apply("arith.addi", group, 1))
                )
                rest = loops.enter_context(code.loop(start, end))
                for count in reversed(counts[:shared]):
                    numbers.insert(0, code.apply("arith.remui", rest, count))
                    rest = code.apply("arith.divui", rest, count)
            yield numbers + [loops.enter_context(code.repeat(n)) for n in counts[shared:]]

    def write(self, output: Buffer, workgroups: int) -> None:
        code, tile, point = self._code, self._tile, {}
        with self._tile_numbers(workgroups) as numbers:
            for loop, number in zip(self._nest.loops, numbers, strict=True):
                start = code.apply("arith.muli", number, step := tile.step(loop))
                if loop.extent % step:
                    start = code.apply("arith.minui", start, loop.extent - step)
                point[loop] = Place(start)
                if loop == tile.along:
                    point[self._schedule.panel] = Place(number)
            self._write_tile(output, point)


def inputs_of(schedules: Sequence[Schedule]) -> list[Buffer]:
    loads = (each for schedule in schedules for each in schedule.nest.expression.loads)
    return [*dict.fromkeys(each.buffer for each in loads if not _is_literal(each))]


def kernel_text(name: str, schedules: Sequence[Schedule], output: Buffer, cpu: Cpu) -> str:
    """An executable whose arguments are `inputs_of(schedules)`, and then the output."""
    code, buffers = Code(), [*inputs_of(schedules), output]
    memrefs = {
        buffer: code.value(
            f"stream.binding.subspan %binding{number}[{code.number(0)}]"
            f" : !stream.binding -> {_memref(buffer)}"
        )
        for number, buffer in enumerate(buffers)
    }
    wanted = 1 if cpu.is_serial else int(sum(each.cost for each in schedules) // _WORKGROUP_COST)
    workgroups = min(1 << max(wanted, 1).bit_length() - 1, _MOST_WORKGROUPS)
    for writer in [_NestWriter(code, memrefs, each, cpu) for each in schedules]:
        writer.write(output, workgroups)
    arguments = ", ".join(f"%binding{number}: !stream.binding" for number in range(len(buffers)))
    body = "\n".join(code.lines)
    return _KERNEL.format(name=name, workgroups=workgroups, arguments=arguments, body=body)
