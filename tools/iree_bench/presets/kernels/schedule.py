"""Chooses a loop nest's vector loop and register tile, by counting instructions."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from iree_bench.presets.kernels import dot_products, folding
from iree_bench.presets.kernels.cpus import Cpu
from iree_bench.presets.kernels.elements import Element
from iree_bench.presets.kernels.expressions import (
    Affine,
    Expression,
    Load,
    Loop,
    Reduction,
    constant,
    reindexed,
    transformed,
    values_of,
    volume,
)

# Costs, in arithmetic instructions. They only have to rank the choices.
_LOAD, _LOOP, _TILE, _COPY, _HORIZONTAL_SUM = 0.5, 2, 8, 2, 10
_LATENCY = 8  # Fewer accumulators than this leave the multipliers waiting.
_MOST_ROWS, _MOST_VECTORS, _MOST_UNROLLED = 14, 4, 7
# Rows that are far apart compete for the same few lines of the cache.
_NEAR_BYTES, _MOST_DISTANT_ROWS = 256, 8
# Larger weights are read a panel at a time, since they wouldn't stay in the cache.
_CACHED_BYTES = 128 << 10
_LANES_PER_LOAD = 4
# On an in-order CPU, the bytes that a load can reach from one pointer. Floats and vectors get less.
_REACH, _SHORT_REACH = 2047, 1020


@dataclasses.dataclass(frozen=True)
class Nest:
    """Computes an expression over some loops, and stores it at an index."""

    loops: Sequence[Loop]
    expression: Expression
    destination: Affine

    @property
    def reduction(self) -> Reduction | None:
        return next(iter(self.expression.reductions), None)


@dataclasses.dataclass(frozen=True)
class Tile:
    """What one step of a nest computes. The last tile of a loop overlaps the one before it."""

    along: Loop | None = None  # The vectors' loop, which may be one of the reduction's.
    lanes: int = 1
    width: int = 1  # In elements.
    across: Loop | None = None  # The rows' loop.
    rows: int = 1
    unrolled: int = 1  # Steps of the reduction's innermost loop.
    by_lane: bool = False  # Whether one load has a row's operand for all those steps.

    @property
    def vector_offsets(self) -> list[int]:
        return [min(at, self.width - self.lanes) for at in range(0, self.width, self.lanes)]

    def step(self, loop: Loop) -> int:
        return self.width if loop == self.along else self.rows if loop == self.across else 1

    def count(self, loop: Loop) -> int:
        return -(-loop.extent // self.step(loop))


@dataclasses.dataclass(frozen=True)
class Schedule:
    nest: Nest  # Its loops are in the order in which they run.
    tile: Tile
    cost: float
    # Packed weights are indexed by these two, in place of the vectors' loop.
    panel: Loop
    place_in_panel: Loop


def _widest(expression: Expression, along: Loop, cpu: Cpu) -> list[int]:
    """The numbers of lanes in each size of register group."""
    types = {node.type for node in expression.nodes if along in node.loops}
    if not cpu.vector_bits or types & cpu.scalar_only:
        return [1]
    bits = 32 if types - {Element.I8} else 8
    limit = 1 << along.extent.bit_length() - 1
    return [min(cpu.vector_bits * group // bits, limit) for group in cpu.register_groups]


def is_strided(each: Load, along: Loop) -> bool:
    return not each.is_constant and not each.operands and each.index.stride(along) not in (0, 1)


def _vector_cost(expression: Expression, along: Loop, cpu: Cpu) -> float:
    (total,) = expression.reductions
    outputs, lanes = volume(expression.loops), _widest(expression, along, cpu)[-1]
    cost = outputs * volume(total.over) * -(-along.extent // lanes) / along.extent
    if not any(each.is_constant and along in each.loops for each in total.term.loads):
        cost *= 1.5  # Packed weights make the best vectors, and keep the channels last.
    if along in total.over:
        cost = 1.5 * cost + outputs * (_HORIZONTAL_SUM + expression.operation_count)
    else:
        cost += outputs * expression.operation_count / lanes
    strided = [each for each in expression.loads if is_strided(each, along)]
    return cost + sum(_COPY * volume(each.loops) for each in strided)


def vector_loop(expression: Expression, parallel: Sequence[Loop], cpu: Cpu) -> Loop | None:
    """The best of these loops, and of the reduction's, to make vectors of."""
    parallel = [loop for loop in reversed(parallel) if loop.extent > 1]
    if expression.reductions:
        loops = [*parallel, *expression.reductions[0].over]
        return min(loops, key=lambda loop: _vector_cost(expression, loop, cpu))

    def elements_in_order(loop: Loop) -> int:
        loads = expression.variable_loads
        return sum(volume(each.loops) for each in loads if each.index.stride(loop) == 1)

    return max(parallel, key=elements_in_order, default=None)


def _merged(nest: Nest, loops: Sequence[Loop]) -> tuple[Nest, list[Loop]]:
    """Makes one loop of neighbours that every access walks through in order."""
    merged = list(loops[:1])
    for inner in loops[1:]:
        indices = [nest.destination, *(each.index for each in nest.expression.loads)]
        if all(index.is_contiguous(merged[-1], inner) for index in indices):
            both = Loop.new(merged[-1].extent * inner.extent)
            moved = {merged[-1]: Affine(), inner: Affine.of({both: 1})}
            expression = reindexed(nest.expression, moved)
            nest = Nest(nest.loops, expression, nest.destination.at(moved))
            merged[-1] = both
        else:
            merged.append(inner)
    return nest, merged


def normalized(nest: Nest) -> Nest:
    """Orders the loops as memory is laid out, and merges what it can."""
    moving = (loop for loop in nest.loops if loop.extent > 1)
    parallel = sorted(moving, key=lambda loop: -nest.destination.stride(loop))
    over: list[Loop] = []
    if total := nest.reduction:
        by_size = sorted(total.term.variable_loads, key=lambda each: -volume(each.loops))
        over = sorted(total.over, key=lambda at: [-abs(x.index.stride(at)) for x in by_size])

    def in_order(node: Expression) -> Expression:
        loops = [loop for loop in (*parallel, *over) if loop in node.loops]
        return constant(values_of(node, loops), node.type, loops) if node.is_constant else node

    nest = Nest(parallel, transformed(nest.expression, in_order), nest.destination)
    nest, parallel = _merged(nest, parallel)
    nest, over = _merged(nest, over)

    def with_new_loops(node: Expression) -> Expression:
        if isinstance(node, Reduction):
            return Reduction(node.type, node.operands, node.combiner, tuple(over))
        return node

    return Nest(parallel, transformed(nest.expression, with_new_loops), nest.destination)


def _unrollings(total: Reduction, tile: Tile, cpu: Cpu) -> Iterator[Tile]:
    yield tile
    inner, loads = total.over[-1], total.term.variable_loads
    if tile.along in total.over or any(each.operands for each in loads):
        return
    if inner.extent <= _MOST_UNROLLED:
        yield dataclasses.replace(tile, unrolled=inner.extent)
    elif cpu.is_in_order and (total.type is Element.F32 or dot_products.is_one(total)):
        # LLVM would reorder a longer sum of plain integers, and run out of registers.
        yield from (dataclasses.replace(tile, unrolled=n) for n in (2, 4) if inner.extent % n == 0)
    scalars = [each for each in loads if tile.along not in each.loops]
    if cpu.multiplies_by_lane and scalars and inner.extent % _LANES_PER_LOAD == 0:
        sizes = [(each.type, each.index.stride(inner), each.buffer.type) for each in scalars]
        if all(x.size == by * y.size == 4 for x, by, y in sizes):
            yield dataclasses.replace(tile, unrolled=_LANES_PER_LOAD, by_lane=True)


def _streams_rows(nest: Nest, along: Loop) -> bool:
    """Whether it reads each row of unpacked weights just once, as a step of decoding does."""
    if not (total := nest.reduction) or along not in total.over:
        return False
    return any(x.buffer.is_unpacked and x.loops == total.term.loops for x in total.term.loads)


def _tiles(nest: Nest, along: Loop, cpu: Cpu, *, is_compact: bool) -> Iterator[tuple[Tile, int]]:
    """Each tile that could be used, with the number of registers that it may use."""
    total, widths = nest.reduction, _widest(nest.expression, along, cpu)
    others = [loop for loop in nest.loops if loop != along]
    if is_compact:
        yield Tile(along, widths[-1], widths[-1]), cpu.registers
        return
    row_choices: list[tuple[Loop | None, int]] = [(None, 1)]
    # Memory then sets the pace, and a CPU prefetches one long run better than several short ones.
    for loop in others if total and not _streams_rows(nest, along) else []:
        assert total
        gaps = [x.index.stride(loop) * x.buffer.type.size for x in total.term.loads]
        most = _MOST_DISTANT_ROWS if max(gaps, default=0) > _NEAR_BYTES else _MOST_ROWS
        row_choices += [(loop, rows) for rows in range(2, min(loop.extent, most) + 1)]
    for lanes, vectors in itertools.product(dict.fromkeys(widths), range(1, _MOST_VECTORS + 1)):
        registers = cpu.registers // cpu.register_groups[widths.index(lanes)]
        if total and total.type is Element.F32 and cpu.float_registers:
            registers = cpu.float_registers
        is_summed = total and along in total.over
        if lanes * (vectors - (not is_summed)) + (not is_summed) > along.extent:
            continue
        for across, rows in row_choices:
            tile = Tile(along, lanes, min(lanes * vectors, along.extent), across, rows)
            for each in _unrollings(total, tile, cpu) if total else [tile]:
                yield each, registers


def _in_order_step_cost(total: Reduction, tile: Tile, cpu: Cpu) -> tuple[float, int]:
    """`_step_cost` for a CPU on which every instruction counts, and none hides another."""
    vectors, inner = len(tile.vector_offsets), total.over[-1]
    accumulators, parts = tile.rows * vectors, 2 if dot_products.is_one(total) else 1
    loads, live, pointers = 0, 0, 0
    for each in (x for x in total.term.loads if x.loops):
        by_row, by_step = each.index.stride(tile.across), each.index.stride(inner)
        places = {r * by_row + u * by_step for r in range(tile.rows) for u in range(tile.unrolled)}
        is_vector = tile.along in each.loops
        loads += len(places) * (vectors if is_vector else 1)
        span = by_row * (tile.rows - 1) * each.buffer.type.size
        if span > (_SHORT_REACH if total.type is Element.F32 or cpu.vector_bits else _REACH):
            pointers += tile.rows - 1
        if is_vector or not (cpu.vector_bits and cpu.multiplies_by_scalar):
            is_reread = by_row and len(places) < tile.rows * tile.unrolled
            count = vectors if is_vector else 1
            live += count * tile.rows if is_reread else 1 if by_row else count
    cost = parts * accumulators + ((2 * parts - 1) * loads + 2 * (_LOOP + pointers)) / tile.unrolled
    return cost, accumulators + parts * live


def _step_cost(total: Reduction, tile: Tile, cpu: Cpu) -> tuple[float, int]:
    """The cost of one step of the reduction, and the registers that it needs."""
    vectors, inner = len(tile.vector_offsets), total.over[-1]
    accumulators = tile.rows * vectors
    loads, live = 0.0, 0
    for each in total.term.loads:
        is_vector, by_row = tile.along in each.loops, each.index.stride(tile.across)
        by_step = each.index.stride(inner)
        places = {r * by_row + u * by_step for r in range(tile.rows) for u in range(tile.unrolled)}
        if tile.by_lane and not is_vector:
            loads, live = loads + tile.rows, live + tile.rows
            continue
        count = vectors if is_vector else 1
        loads += count * len(places) * (2 if each.buffer.type is Element.I8 and is_vector else 1)
        if is_vector or not cpu.multiplies_by_scalar:
            is_reread = by_row and len(places) < tile.rows * tile.unrolled
            live += count * tile.rows if is_reread else 1 if by_row else count
    multiplies_and_adds = (
        total.type is Element.F32 or cpu.multiplies_by_scalar or cpu.multiplies_by_lane
    )
    live += not multiplies_and_adds  # For the product.
    live += total.term.operation_count > 3  # For a longer term's temporary.
    cost = max(accumulators, _LATENCY) + (_LOAD * loads + _LOOP) / tile.unrolled
    return cost, accumulators + live


def _cost(nest: Nest, tile: Tile, registers: int, cpu: Cpu) -> float:
    vectors = len(tile.vector_offsets)
    operations = nest.expression.operation_count + len(nest.expression.loads)
    cost: float = _TILE + tile.rows * (vectors * operations + _LOOP)
    if total := nest.reduction:
        step, needed = (_in_order_step_cost if cpu.is_in_order else _step_cost)(total, tile, cpu)
        if needed > registers and tile.rows * vectors * tile.unrolled > 1:
            return np.inf
        cost += step * int(np.prod([*map(tile.count, total.over)]))
    elif vectors > 1 and vectors * operations > registers:
        return np.inf
    return cost * int(np.prod([*map(tile.count, nest.loops)]))


def _running_order(nest: Nest, tile: Tile) -> list[Loop]:
    total, along = nest.reduction, tile.along
    if not total or along not in nest.loops:
        return list(nest.loops)
    assert along
    panels = [x for x in total.term.loads if along in x.loops and tile.across not in x.loops]
    shared = frozenset().union(*(each.loops for each in panels))
    rest = [loop for loop in nest.loops if loop != along]
    batch = [loop for loop in rest if loop in shared]
    rest = [loop for loop in rest if loop not in shared]
    size = sum(volume(x.loops - {*batch}) * x.type.size for x in panels)
    return [*batch, along, *rest] if size > _CACHED_BYTES else [*batch, *rest, along]


def choose(nest: Nest, along: Loop | None, cpu: Cpu, *, is_compact: bool) -> Schedule:
    """`nest` is normalized. A compact schedule repeats no code."""
    total, tile, cost = nest.reduction, Tile(), 1.0
    if along:
        if total and cpu.dot_product and along in nest.loops:
            fits = _widest(nest.expression, along, cpu)[-1] in cpu.dot_product.intrinsics
            if fits and (summed := dot_products.rewritten(total, along, cpu.dot_product)):
                expression = folding.replaced(nest.expression, total, summed)
                nest = Nest(nest.loops, expression, nest.destination)
        tiles = _tiles(nest, along, cpu, is_compact=is_compact)
        costs = {each: _cost(nest, each, registers, cpu) for each, registers in tiles}
        tile = min(costs, key=costs.__getitem__)
        cost = costs[tile]
    nest = Nest(_running_order(nest, tile), nest.expression, nest.destination)
    return Schedule(
        nest, tile, cost, Loop.new(tile.count(along) if along else 1), Loop.new(tile.width)
    )
