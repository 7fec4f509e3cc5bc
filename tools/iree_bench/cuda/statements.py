"""The C for one instruction. The table here has those that do more than compute a value."""

import functools
import json
from collections.abc import Callable
from typing import NamedTuple

from iree_bench.cuda import arithmetic, syntax
from iree_bench.cuda.names import Names, c_name
from iree_bench.cuda.ptx import Instruction, elements, unsupported
from iree_bench.cuda.scalars import SCALARS, Scalar

_REGIONS = {"shared": "SHARED", "local": "LOCAL", "const": "VARIABLES"}


class Site(NamedTuple):
    """An instruction in its function."""

    instruction: Instruction
    names: Names

    @property
    def words(self) -> list[str]:
        return self.instruction.opcode.split(".")

    @property
    def operands(self) -> list[str]:
        return self.instruction.operands

    @property
    def type(self) -> Scalar:
        return SCALARS[self.words[-1]]

    @property
    def quoted(self) -> str:
        """For the message of a fault."""
        return json.dumps(self.instruction.text)

    def bits(self, position: int) -> str:
        return self.names.bits(self.operands[position])

    def assign(self, bits: str) -> str:
        return self.names.assign(self.operands[0], bits)


def _operation(opcode: str) -> arithmetic.Operation:
    operation = arithmetic.find(opcode)
    assert operation, opcode
    return operation


def _packed(parts: list[str], width: int) -> str:
    return " | ".join(f"(u64)(u{width})({x}) << {at * width}" for at, x in enumerate(parts))


def _compute(site: Site) -> str:
    operation, (result, *sources) = _operation(site.instruction.opcode), site.operands
    results = operation.results([*map(site.names.bits, sources)])
    if operation.is_pair and operation.result.bits == 1:
        lower, upper = result.split("|")
        assigned = site.names.assign(lower, "lower") + site.names.assign(upper, "upper")
        return f"{{ bool lower = {results[0]}, upper = {results[1]}; {assigned} }}"
    return site.assign(_packed(results, 16) if operation.is_pair else results[0])


def _move(site: Site) -> str:
    results, sources = map(elements, site.operands)
    if sources[1:]:
        width = site.type.bits // len(sources)
        return site.assign(_packed([*map(site.names.bits, sources)], width))
    width, source = site.type.bits // len(results), site.bits(1)
    return "".join(
        site.names.assign(x, f"{source} >> {at * width}") for at, x in enumerate(results)
    )


def _convert_address(site: Site) -> str:
    region = _REGIONS.get(site.words[-2], "NOWHERE")  # A global address is a generic one already.
    return site.assign(f"{site.bits(1)} {'-' if 'to' in site.words else '+'} START_OF({region})")


def _access(site: Site, address: str, count: int, reads: bool, writes: bool, work: str) -> str:
    """`work` finds `count` elements at `place`."""
    size, words = site.type.bits // 8 * count, site.words
    where, moved = site.names.address(address), size * (reads + writes)
    checked = f"{size}, {int(writes)}, {site.quoted}"
    if "param" in words:
        start, place = "", where
    elif region := next(filter(None, map(_REGIONS.get, words)), None):
        start, place = "", f"reach(launch, {region}, {where}, {checked})"
    else:
        counted = moved if "global" in words else f"is_global(address) * {moved}"
        start = f"u64 address = {where}; global_bytes += {counted};"
        place = f"reach(launch, region_of(address), offset_of(address), {checked})"
    element = site.type.storage if site.type.is_float else site.type.c_type
    return f"{{ {start} {element} *place = (void *){place}; {work} }}"


def _load(site: Site) -> str:
    results = elements(site.operands[0])
    work = "".join(site.names.assign(each, f"place[{at}]") for at, each in enumerate(results))
    return _access(site, site.operands[1], len(results), True, False, work)


def _store(site: Site) -> str:
    sources = elements(site.operands[1])
    work = "".join(f"place[{at}] = {site.names.bits(each)};" for at, each in enumerate(sources))
    return _access(site, site.operands[0], len(sources), False, True, work)


def _atomic(site: Site) -> str:
    """No other thread runs meanwhile."""
    words, has_result = site.words, site.words[0] == "atom"
    address, *rest = site.operands[has_result:]
    sources, name = [*map(site.names.bits, rest)], words[-3 if "noftz" in words else -2]
    if name == "exch":
        new = sources[0]
    elif name == "cas":
        new = f"old == ({site.type.storage}){sources[0]} ? {sources[1]} : old"
    else:
        flushes = site.type.name == "f32" and "shared" not in words
        operation = _operation(f"{name}{'.ftz' * flushes}.{site.type.name}")
        halves = operation.results(["old", sources[0]])
        new = _packed(halves, 16) if operation.is_pair else halves[0]
    work = f"auto old = *place; *place = {new}; {site.assign('old') if has_result else ''}"
    return _access(site, address, 1, True, True, work)


def _call(site: Site) -> str:
    (name,) = (each for each in site.operands if not each.startswith("("))
    lists = [each for each in site.operands if each != name]
    arguments = [site.names.bits(each) for listed in lists for each in elements(listed)]
    return f"{site.names.bits(name)}({', '.join(['launch', *arguments])});"


def _exchange(site: Site, offer: str) -> str:
    return f"exchange(launch, {offer}, {site.bits(-1)}, {site.quoted});"


def _shuffle(site: Site) -> str:
    result, _, in_range = site.operands[0].partition("|")
    value = f"shuffled(launch, SHUFFLE_{site.words[2]}, {site.bits(2)}, {site.bits(3)}, &in_range)"
    assigned = site.names.assign(result, value) + site.names.assign(in_range or "_", "in_range")
    return f"{{ bool in_range; {_exchange(site, site.bits(1))} {assigned} }}"


def _vote(site: Site) -> str:
    test = {"all": " == launch->arrived", "any": " != 0", "ballot": ""}[site.words[2]]
    return _exchange(site, site.bits(1)) + site.assign(f"ballot(launch){test}")


def _reduce(site: Site) -> str:
    formula = _operation(".".join(site.words[2:])).formula
    return _exchange(site, site.bits(1)) + site.assign(f"REDUCED({site.type.c_type}, {formula})")


def _multiply_matrices(site: Site) -> str:
    sum_type, factor_type = SCALARS[site.words[-4]], SCALARS[site.words[-3]]

    def values(position: int, type_: Scalar) -> str:
        registers = map(site.names.bits, elements(site.operands[position]))
        shifts = range(0, 32, type_.bits)
        return ", ".join(type_.value(f"{each} >> {by}") for each in registers for by in shifts)

    sums = [sum_type.bits_of(f"sums[{at}]") for at in range(4)]
    if sum_type.bits == 16:
        sums = [_packed(sums[:2], 16), _packed(sums[2:], 16)]
    assigned = "".join(map(site.names.assign, elements(site.operands[0]), sums))
    offer = (
        f"(Offer){{.fragments = {{{{{values(1, factor_type)}}}, {{{values(2, factor_type)}}}}}}}"
    )
    return (
        f"{{ float sums[] = {{{values(3, sum_type)}}};"
        f" multiply_fragments(launch, {offer}, sums, {site.quoted}); {assigned} }}"
    )


def _barrier(site: Site) -> str:
    if site.operands[1:]:
        raise unsupported(f"a barrier for a part of a block, `{site.instruction.text}`")
    # Each has a string of its own, whose address tells two barriers apart.
    return f"{{ static char own[] = {site.quoted}; barrier(launch, {site.bits(0)}, own); }}"


class Row(NamedTuple):
    syntax: str
    write: Callable[[Site], str]
    waits: bool = False  # For other threads.
    jumps: bool = False


_STORED = "b8|b16|b32|b64|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"
_ORDERING = "[volatile|relaxed|acquire|release|acq_rel] [cta|gpu|sys]"
_ATOMIC = f"{_ORDERING} [global|shared]"
_MMA = "mma sync aligned m16n8k16 row col"

ROWS = [
    Row("mov pred|b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64", _move),
    Row("cvta [to] global|shared|local|const u64", _convert_address),
    Row(f"ld {_ORDERING} [global|shared|local|const|param] [nc] [v2|v4] {_STORED}", _load),
    Row(f"st {_ORDERING} [global|shared|local|param] [v2|v4] {_STORED}", _store),
    Row(f"atom|red {_ATOMIC} add s32|u32|u64|f32|f64", _atomic),
    Row(f"atom|red {_ATOMIC} add noftz f16|f16x2|bf16|bf16x2", _atomic),
    Row(f"atom|red {_ATOMIC} min|max s32|u32|s64|u64", _atomic),
    Row(f"atom|red {_ATOMIC} and|or|xor b32|b64", _atomic),
    Row(f"atom {_ATOMIC} exch|cas b32|b64", _atomic),
    Row("bra [uni]", lambda site: f"goto {c_name(site.operands[0])};", jumps=True),
    Row("ret", lambda _: "goto done;", jumps=True),
    Row("call [uni]", _call),
    Row("trap", lambda _: 'launch->fail("runs into a trap");', jumps=True),
    # Every thread sees every store at once.
    Row("membar cta|gl|sys", lambda _: ";"),
    Row("fence [sc|acq_rel] cta|gpu|sys", lambda _: ";"),
    Row("bar [cta] sync", _barrier, waits=True),
    Row("barrier [cta] sync aligned", _barrier, waits=True),
    Row("bar warp sync", lambda site: _exchange(site, "0"), waits=True),
    Row("shfl sync up|down|bfly|idx b32", _shuffle, waits=True),
    Row("vote sync all|any pred", _vote, waits=True),
    Row("vote sync ballot b32", _vote, waits=True),
    Row("redux sync add|min|max s32|u32", _reduce, waits=True),
    Row("redux sync and|or|xor b32", _reduce, waits=True),
    Row(f"{_MMA} f32 f16 f16 f32", _multiply_matrices, waits=True),
    Row(f"{_MMA} f32 bf16 bf16 f32", _multiply_matrices, waits=True),
    Row(f"{_MMA} f16 f16 f16 f16", _multiply_matrices, waits=True),
]


@functools.cache
def row_of(opcode: str) -> Row:
    if arithmetic.find(opcode):
        return Row(opcode, _compute)
    for row in ROWS:
        if syntax.allows(row.syntax, opcode):
            return row
    raise unsupported(f"the instruction {opcode}")


def is_approximate(opcode: str) -> bool:
    """Whether the manual leaves its last bits to the GPU."""
    return not {"approx", "full", "mma"}.isdisjoint(opcode.split("."))
