"""Turns a row of the table of instructions into C, for one opcode."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from iree_bench.cuda import syntax
from iree_bench.cuda.instructions import ROWS, Row
from iree_bench.cuda.scalars import SCALARS, Scalar

_DIRECTIONS = {"rz": "TO_ZERO", "rm": "DOWNWARD", "rp": "UPWARD"}
_TO_WHOLE = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_FLUSHED = {"f32": "flushed", "f64": "flushed_f64"}


class Operation(NamedTuple):
    formula: str
    result: Scalar
    operands: dict[str, Scalar]
    words: list[str]  # The opcode's.
    is_pair: bool  # Whether it applies to each half of its registers.

    def _flushed(self, value: str, type_: Scalar) -> str:
        """Beside a float32, ftz applies to that alone."""
        flushes = "ftz" in self.words and type_.name == ("f32" if "f32" in self.words else "f64")
        return f"{_FLUSHED[type_.name]}({value})" if flushes else value

    def _finished(self, value: str) -> str:
        if self.result.is_float and "sat" in self.words:
            value = f"SATURATED({value})"
        if "relu" in self.words:
            value = f"{value} < 0 ? 0 : {value}"
        return self.result.bits_of(self._flushed(value, self.result))

    def _of_one(self, sources: Sequence[str]) -> str:
        direction = next(filter(None, map(_DIRECTIONS.get, self.words)), None)
        # The C compiler doesn't know of rounding modes, and would move the work past their change.
        kept = "volatile " if direction else ""
        lines = [
            f"{kept}{type_.c_type} {name} = {self._flushed(type_.value(source), type_)};"
            for (name, type_), source in zip(self.operands.items(), sources, strict=True)
        ]
        work = f"{self.result.c_type} value = {self.formula};"
        if not direction:
            return f"({{ {' '.join(lines)} {work} {self._finished('value')}; }})"
        work += f" volatile {self.result.storage} bits = {self._finished('value')};"
        lines += [f"launch->round({direction}); {work} launch->round(TO_NEAREST);"]
        return f"({{ {' '.join(lines)} bits; }})"

    def results(self, sources: Sequence[str]) -> list[str]:
        """The bits of the result, or of its two halves, from those of the operands."""
        if not self.is_pair:
            return [self._of_one(sources)]
        typed = zip(sources, self.operands.values(), strict=True)
        upper = [each if type_.bits == 1 else f"(u32){each} >> 16" for each, type_ in typed]
        return [self._of_one(sources), self._of_one(upper)]


def _operation(row: Row, words: list[str]) -> Operation:
    named = [SCALARS[word] for word in words if word in SCALARS]
    first, last = (SCALARS[each.lane or each.name] for each in (named[0], named[-1]))
    wide = f"{last.c_type[0]}{last.bits * 2}"
    aliases = {"first": first.name, "wide": wide, "unsigned": f"u{last.bits}"}
    types = {name: aliases.get(type_, type_) for name, type_ in row.types.items()}
    rounding = next(filter(None, map(_TO_WHOLE.get, words)), None)
    formula = row.formula.format(
        bits=last.bits,
        is_signed=int(last.is_signed),
        wide_c_type=wide,
        result_c_type=first.c_type,
        lowest=first.lowest,
        highest=first.highest,
        nan_as_integer=f"({first.c_type})1 << {first.bits - 1}"
        if 64 in (first.bits, last.bits)
        else 0,
        rounded=f"__builtin_{rounding}(a)",
    )
    letters = sorted({*re.findall(r"\b[a-d]\b", formula)})
    operands = {each: SCALARS[types.get(each, last.name)] for each in letters}
    result = SCALARS[types.get("result", first.name)]
    return Operation(formula, result, operands, words, is_pair=bool(named[-1].lane))


@functools.cache
def find(opcode: str) -> Operation | None:
    words = opcode.split(".")
    rows = (row for row in ROWS if words[0] in row.syntax and syntax.allows(row.syntax, opcode))
    return next((_operation(row, words) for row in rows), None)
