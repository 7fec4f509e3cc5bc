"""What a function's operands mean in C."""

import dataclasses
import re

from iree_bench.cuda import ptx
from iree_bench.cuda.ptx import Variable, unsupported

_SPECIAL = {"%laneid": "launch->lane"} | {
    f"%{name}.{axis}": f"launch->{name}[{index}]"
    for name in ("tid", "ntid", "ctaid", "nctaid")
    for index, axis in enumerate("xyz")
}
_ADDRESS = re.compile(r"\[\s*([^\s+\]]+)\s*(?:\+\s*(-?\w+)\s*)?\]")


def c_name(name: str) -> str:
    """It can't be a word of C's, or a name from the headers."""
    return "ptx_" + name.replace("%", "$$")


@dataclasses.dataclass
class Names:
    """The registers and variables that are declared, and where each variable lies."""

    meanings: dict[str, str] = dataclasses.field(default_factory=_SPECIAL.copy)
    variables: bytearray = dataclasses.field(default_factory=bytearray)  # Global or constant.
    sizes: dict[str, int] = dataclasses.field(default_factory=lambda: {"shared": 0, "local": 0})

    def copy(self) -> "Names":
        return Names(self.meanings.copy(), self.variables, self.sizes.copy())

    def declare(self, name: str) -> str:
        self.meanings[name] = c_name(name)
        return c_name(name)

    def place(self, variable: Variable) -> None:
        """Dynamic shared memory starts where the kernel's own ends, so place it last."""
        space, size = variable.space, variable.size or 0
        used = self.sizes.get(space, len(self.variables))
        start = used + -used % variable.alignment
        if space in self.sizes:
            self.sizes[space] = start + size
        else:
            self.variables += bytes(start - used) + variable.contents.ljust(size, b"\0")
        self.meanings[variable.name] = (
            f"({'START_OF(VARIABLES) + ' * (space == 'global')}{start}ull)"
        )

    def bits(self, operand: str) -> str:
        if operand.startswith("!"):
            return f"!{self.bits(operand[1:])}"
        if (literal := ptx.number(operand)) is not None:
            return f"{literal}ull"
        if operand not in self.meanings:
            raise unsupported(f"the operand {operand}")
        return self.meanings[operand]

    def assign(self, register: str, bits: str) -> str:
        return "" if register == "_" else f"{self.bits(register)} = {bits};"

    def address(self, operand: str) -> str:
        """It wraps around at the width of its register."""
        if not (found := _ADDRESS.fullmatch(operand)):
            raise unsupported(f"the address {operand}")
        base = self.bits(found[1])
        return f"(typeof({base} + 0))({base} + {self.bits(found[2])})" if found[2] else base
