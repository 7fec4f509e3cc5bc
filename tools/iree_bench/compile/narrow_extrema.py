"""Works around a fault in the maximum or minimum along an axis of 8-bit or 16-bit integers.

IREE may keep the running result in a vector of one element. For RISC-V without vectors, LLVM then
compares whole registers, and doesn't first extend the narrow values that they hold.
"""

import re

from iree_bench.compile import reductions

DESCRIPTION = (
    "Gave scalar loops to each maximum or minimum along an axis of narrow integers, since LLVM"
    " gets IREE's own wrong"
)
_SCALAR_RISCV = re.compile(r'target<"llvm-cpu"(?=.*"riscv)(?!.*cpu_features = "[^"]*\+(v\b|zve))')
_EXTREMUM = re.compile(
    r'(?P<result>%\w+) = "arith\.(?P<kind>max|min)(?P<sign>[su]i)"\((?P<operands>.*?)\)'
    r" : .*? -> (?P<type>i8|i16)\b"
)


def _by_its_opposite(extremum: re.Match[str]) -> str:
    """The larger of two numbers is their sum less the smaller. IREE can't vectorize that form."""
    result, operands, type_ = extremum["result"], extremum["operands"], extremum["type"]
    opposite = ("min" if extremum["kind"] == "max" else "max") + extremum["sign"]
    total, other = f"%sum_{result[1:]}", f"%other_{result[1:]}"
    # Without a location of its own, an operation would put its file's path into the module.
    return (
        f"{total} = arith.addi {operands} : {type_} loc(unknown)\n"
        f"{other} = arith.{opposite} {operands} : {type_} loc(unknown)\n"
        f"{result} = arith.subi {total}, {other} : {type_}"
    )


def repaired(source: str) -> str:
    if not _SCALAR_RISCV.search(source):
        return source
    return reductions.edit_each(source, lambda each: _EXTREMUM.sub(_by_its_opposite, each))
