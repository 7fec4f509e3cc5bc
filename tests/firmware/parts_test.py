"""Properties of the arena's plan, the C text, QEMU's log and basic blocks."""

import ast
import collections
import io
import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.contracts.library import ALIGNMENT
from iree_bench.contracts.target import Target
from iree_bench.emulator import cycles, execution_log
from iree_bench.firmware import arena, sources, steps
from iree_bench.firmware.steps import Access, Allocation, Inference, Range, Step
from iree_bench.results.estimates import Estimate


def random_inference(chance):
    """Its steps reuse a few allocations, and read only bytes that were written."""
    allocations, written = [Allocation() for _ in range(3)], set()

    def some_range():
        offset = chance.choice([0, 64, 128, 192, 200])
        return Range(chance.choice(allocations), offset, chance.choice([1, 8, 64, 100, 200]))

    def cells(part):
        return {(part.allocation, at) for at in range(part.offset, part.end)}

    def readable():
        found = (some_range() for _ in range(50))
        return next((each for each in found if cells(each) <= written), inputs[0])

    inputs = [Range(Allocation(), 0, size) for size in (70, 3)]
    listed = []
    for number in range(chance.randint(1, 12)):
        target, sources_ = some_range(), [readable() for _ in range(chance.randint(0, 2))]
        if any(cells(target) & cells(each) for each in sources_):
            continue
        accesses = [Access(each, True, False) for each in sources_]
        accesses.append(Access(target, cells(target) <= written and chance.random() < 0.3, True))
        is_fill = not sources_ and not accesses[-1].reads
        listed.append(Step(steps.FILL if is_fill else "kernel", accesses, [number]))
        written |= cells(target)
    return Inference(inputs, listed, [readable(), readable()])


def simulate(inference):
    """A kernel writes as it reads, so it goes wrong if its output is on top of an input."""
    memory = {}

    def read(part):
        return tuple(memory.get((part.allocation, at)) for at in range(part.offset, part.end))

    def write(part, value):
        memory.update({(part.allocation, part.offset + at): (value, at) for at in range(part.size)})

    for number, each in enumerate(inference.inputs):
        write(each, number)
    for step in inference.steps:
        *given, (target, reads, _) = step.accesses
        if step.kernel == steps.COPY:
            cells = [(target.allocation, at) for at in range(target.offset, target.end)]
            write(target, None)
            memory.update(zip(cells, read(given[0].range), strict=True))
            continue
        before = read(target) if reads else None
        write(target, None)
        write(target, hash((*step.constants, before, *(read(each.range) for each in given))))
    return [*map(read, inference.outputs)]


@pytest.mark.parametrize("seed", range(200))
def test_a_plan_keeps_every_value(seed):
    inference = random_inference(random.Random(seed))
    plan = arena.plan(inference)
    assert simulate(plan.inference) == simulate(inference)
    before = {step.constants[0]: step for step in inference.steps}
    for step in (each for each in plan.inference.steps if each.kernel != steps.COPY):
        for moved, original in zip(step.accesses, before[step.constants[0]].accesses, strict=True):
            assert 0 <= moved.range.offset <= moved.range.end <= plan.size
            assert (moved.range.offset - original.range.offset) % ALIGNMENT == 0


@pytest.mark.parametrize("seed", range(200))
def test_no_output_lies_on_an_input(seed):
    planned = arena.plan(random_inference(random.Random(seed))).inference
    for taken, made in itertools.product(planned.inputs, planned.outputs):
        assert taken.end <= made.offset or made.end <= taken.offset


def test_a_chain_takes_only_two_buffers():
    parts = [Range(Allocation(), 0, 640) for _ in range(6)]
    fills = [steps.fill(each, b"\0") for each in parts[1:]]
    kernels = [
        Step("pad", [Access(x, True, False), Access(y, True, True)])
        for x, y in itertools.pairwise(parts)
    ]
    assert arena.plan(Inference(parts[:1], fills + kernels, parts[-1:])).size == 2 * 640


@given(st.text())
def test_a_name_stays_text_in_c(name):
    literal = sources.c_string(name)
    assert ast.literal_eval(f"b{literal}") == name.encode()
    assert "??" not in literal


@given(st.lists(st.integers(0, 3), max_size=40), st.integers(1, 300))
def test_a_log_is_read_in_any_pieces(order, piece):
    blocks = [[0x10, 0x12], [0x12], [0x20, 0x24, 0x28], [0x30]]
    text, parts, seen = "", [collections.Counter()], set()
    for number in order:
        if number not in seen:
            listed = "".join(f"\n ---- {at:016x} 0000\n mov_i32 r0,r1\n" for at in blocks[number])
            text += f"OP:\n ld_i32 loc0,env\n{listed}\n"
            seen.add(number)
        text += f"Trace 0: 0x7f{number} [0/{blocks[number][0]:016x}/30/ff] f\n"
        parts += [collections.Counter()] * (number == 3)
        parts[-1].update(blocks[number])

    class Trickle(io.BytesIO):
        def read(self, _size):
            return super().read(piece)

    (log := execution_log.ExecutionLog(marker=0x30)).read(Trickle(text.encode()))
    assert log.parts == parts


def test_a_block_ends_at_a_jump_and_where_the_count_changes():
    lines = [
        "movs\tr0, #0",
        "ldr\tr1, [r2]",
        "adds\tr0, #1",
        "bne\t0x1 <f+0x1>",
        "cbz\tr0, 0x6 <f>",
    ]
    code = dict(enumerate([*lines, "nop", "pop\t{r4, pc}", "push\t{lr}"]))
    executions = {0: 1, 1: 9, 2: 9, 3: 9, 4: 9, 6: 1, 7: 1}
    assert [*cycles.basic_blocks(code, executions)] == [[0], [1, 2, 3], [4], [6], [7]]


def test_an_error_is_stated_only_for_what_was_validated():
    assert "was -22% to -4%" in Estimate.of("cortex-m4", "22.1.2", is_int8=True).caveat
    for cpu, llvm, is_int8 in [
        ("cortex-m4", "14.0.6", True),
        ("cortex-m55", "22.1.2", True),
        ("cortex-m4", "22.1.2", False),
    ]:
        assert "unvalidated" in Estimate.of(cpu, llvm, is_int8=is_int8).caveat


def test_the_last_target_flag_counts():
    flags = ["--iree-llvmcpu-target-triple=t", "--iree-llvmcpu-target-cpu=a"]
    flags += ["-iree-llvmcpu-target-cpu", "b", "--iree-llvmcpu-target-cpu-features=+x,-y"]
    assert Target.of(flags) == ("t", "b", ["+x", "-y"], False)
