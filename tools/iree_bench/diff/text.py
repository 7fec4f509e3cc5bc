"""A kernel's two sides, for a terminal."""

import collections
import difflib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from iree_bench.compare import wording
from iree_bench.compare.dispatches import MAX_LISTED
from iree_bench.compare.verdicts import Moved
from iree_bench.compare.wording import printable
from iree_bench.diff.workflow import Code, Difference
from iree_bench.results.units import format_value

_SIDES = ("Base", "New")
_MOST_MNEMONICS = 20
_WIDEST_COLUMN = 70
_MOST_LINES_MATCHED_CLOSELY = 3000  # The time for that grows with the square of the length.
# Every binding repeats these, and they would hide the computation.
_BOILERPLATE = re.compile(r" layout\(<constants.*?>\)|, #hal\.descriptor_type<\w+>")
_SYMBOL = re.compile(r"  # (\S+)$", re.MULTILINE)
_FUNCTION = re.compile(r"^( *)func\.func .*?^\1\}", re.MULTILINE | re.DOTALL)


def _movement(kernel: Moved, found: Difference) -> str:
    return wording.movement(kernel, found.unit) if found.unit and kernel.base + kernel.new else ""


def _header(found: Difference) -> Iterator[str]:
    kernel = found.kernel
    yield printable(found.target)
    for side, words, code in zip(_SIDES, found.sides, found.code, strict=True):
        yield printable(f"{side + ':':<7} {words}")
        yield printable(f"        {code.name or 'It has no such kernel.'}")
        if code.index.note:
            yield f"        {code.index.note}"
    if kernel.layers:
        yield f"Layers: {wording.layers_in_brief(kernel.layers)}"
    if found.unit:
        costs = " -> ".join(format_value(each, found.unit) for each in (kernel.base, kernel.new))
        what = " instructions" if found.unit == "count" else ""
        yield f"Cost:   {costs}{what} in one inference, {_movement(kernel, found) or 'no change'}"
    if re.search(r"\*| \+ ", wording.kernel_name(kernel)):
        yield "        That is the sum for several kernels, of which the costliest is shown."
    if found.code[0].assembly and found.code[0].assembly == found.code[1].assembly:
        yield "Its assembly is the same on both sides."
    if found.others:
        yield f"\nThe code of {len(found.others)} more differs. Choose one with --kernel:"
    for other in found.others[:MAX_LISTED]:
        yield f"  {_movement(other, found):>24}  {wording.kernel_title(other)}"


def _marked(base: list[str], new: list[str]) -> Iterator[str]:
    """Every line of both, as a unified diff marks them."""
    for tag, start, end, first, last in difflib.SequenceMatcher(None, base, new).get_opcodes():
        yield from (("  " if tag == "equal" else "- ") + line for line in base[start:end])
        yield from ("+ " + line for line in new[first:last] if tag != "equal")


def _tiles(base: Code, new: Code) -> Iterable[str]:
    return _marked(*(each.index.configuration or ["None were chosen."] for each in (base, new)))


def _mix(base: Code, new: Code) -> Iterator[str]:
    before, after = base.index.instruction_mix, new.index.instruction_mix
    rows = [(name, before.get(name, 0), after.get(name, 0)) for name in after | before]
    rows.sort(key=lambda row: (-abs(row[2] - row[1]), -row[2]))
    if rest := rows[_MOST_MNEMONICS:]:
        sums = sum(row[1] for row in rest), sum(row[2] for row in rest)
        rows[_MOST_MNEMONICS:] = [(f"{len(rest)} others", *sums)]
    yield f"  {'':<28}{'Base':>8}{'New':>8}{'Change':>8}"
    for name, old, current in [*rows, ("All", sum(before.values()), sum(after.values()))]:
        change = f"{current - old:+,}" if current != old else ""
        yield f"  {name:<28}{old:>8,}{current:>8,}{change:>8}".rstrip()
    # One call can cost more than all the rest.
    uses = [collections.Counter(_SYMBOL.findall(each.assembly)) for each in (base, new)]
    for symbol in (uses[0] - uses[1]) | (uses[1] - uses[0]):
        yield f"  References to {symbol}: {uses[0][symbol]} -> {uses[1][symbol]}"


def _function_lines(code: Code) -> list[str]:
    lines = []
    for function in _FUNCTION.finditer(_BOILERPLATE.sub("", code.mlir)):
        lines += [line.removeprefix(function[1]) for line in function[0].splitlines()]
    return lines


def _mlir(base: Code, new: Code) -> Iterable[str]:
    return _marked(_function_lines(base), _function_lines(new))


def _mnemonics(lines: list[str]) -> list[str]:
    """All labels count as one, and so do all of MLIR's results."""
    return [re.sub(r"^[.$%].*", ".", line.strip().partition(" ")[0]) for line in lines]


def _assembly(base: Code, new: Code) -> Iterator[str]:
    """Side by side. Lines are matched by their mnemonics, since registers change all the time."""
    left, right = (each.assembly.expandtabs(2).splitlines() for each in (base, new))
    width = min(max(map(len, left), default=0), _WIDEST_COLUMN)
    is_long = len(right) > _MOST_LINES_MATCHED_CLOSELY
    matcher = difflib.SequenceMatcher(None, _mnemonics(left), _mnemonics(right), autojunk=is_long)
    for _, start, end, first, last in matcher.get_opcodes():
        for old, current in itertools.zip_longest(left[start:end], right[first:last], fillvalue=""):
            mark = " " if old == current else "|" if old and current else "<" if old else ">"
            yield f"  {old:<{width}} {mark} {current}".rstrip()


PARTS: dict[str, tuple[str, Callable[[Code, Code], Iterable[str]]]] = {
    "tiles": ("Pipeline and tile sizes", _tiles),
    "mix": ("Instruction mix, counted in the assembly and not as it runs", _mix),
    "mlir": ("MLIR", _mlir),
    "assembly": ("Assembly, with the base on the left", _assembly),
}


def render(found: Difference, parts: Iterable[str]) -> str:
    lines = [*_header(found)]
    for title, write in map(PARTS.__getitem__, parts):
        lines += ["", title, *map(printable, write(*found.code))]
    return "\n".join([*lines, ""])
