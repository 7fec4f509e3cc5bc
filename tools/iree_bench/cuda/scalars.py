"""PTX's types, and how C holds them."""

from typing import NamedTuple


class Scalar(NamedTuple):
    name: str
    bits: int
    c_type: str  # What it is computed in.
    is_float: bool = False
    lane: str | None = None  # The type of each half, if it holds two values.

    @property
    def is_signed(self) -> bool:
        return self.name.startswith("s")

    @property
    def storage(self) -> str:
        """The C type of a register that holds it."""
        return "bool" if self.bits == 1 else f"u{self.bits}"

    @property
    def lowest(self) -> str:
        return f"INT{self.bits}_MIN" if self.is_signed else "0"

    @property
    def highest(self) -> str:
        return f"{'' if self.is_signed else 'U'}INT{self.bits}_MAX"

    def value(self, bits: str) -> str:
        """Both the argument and the result are expressions in C, as they are for `bits_of`."""
        return f"as_{self.name}({bits})" if self.is_float else f"({self.c_type})({bits})"

    def bits_of(self, value: str) -> str:
        """A signed integer keeps its sign in a register that is wider, as PTX asks."""
        return f"from_{self.name}({value})" if self.is_float else f"({self.c_type})({value})"


_ROWS = [
    Scalar("pred", 1, "bool"),
    *(
        Scalar(f"{kind}{bits}", bits, f"{'s' if kind == 's' else 'u'}{bits}")
        for kind in "bus"
        for bits in (8, 16, 32, 64)
    ),
    Scalar("f16", 16, "float", is_float=True),
    Scalar("bf16", 16, "float", is_float=True),
    Scalar("f32", 32, "float", is_float=True),
    Scalar("f64", 64, "double", is_float=True),
    *(Scalar(f"{lane}x2", 32, "u32", lane=lane) for lane in ("f16", "bf16", "s16", "u16")),
]

SCALARS = {row.name: row for row in _ROWS}
