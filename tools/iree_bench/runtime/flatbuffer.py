"""Reads a .vmfb, which is an optional zip header, a size, a flatbuffer, and then large data.

None of that is a stable interface, so whatever is unexpected is refused.
"""

import struct

from iree_bench.base.errors import UserError

_NAME = 0  # The number of the module's field.


def unsupported(cause: str) -> UserError:
    return UserError(
        f"This module can't be run here: {cause}.",
        "Compile it for one CPU, with IREE's default linking and file layout.",
    )


class Flatbuffer:
    """A position is an offset in the whole file."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        start = 0
        if data.startswith(b"PK\x03\x04"):
            start = 30 + self.number("H", 26) + self.number("H", 28)
        if data[start + 8 : start + 12] != b"IREE":
            raise unsupported("it isn't an IREE module")
        self.end = start + 4 + self.number("I", start)
        self.root = self.follow(start + 4)

    def bytes_at(self, position: int, size: int) -> memoryview:
        if not 0 <= position <= len(self.data) - size:
            raise unsupported("it is truncated or damaged")
        return memoryview(self.data)[position : position + size]

    def number(self, code: str, position: int) -> int:
        return int(struct.unpack(f"<{code}", self.bytes_at(position, struct.calcsize(code)))[0])

    def follow(self, position: int) -> int:
        return position + self.number("I", position)

    def field(self, table: int, number: int) -> int | None:
        vtable, entry = table - self.number("i", table), 4 + 2 * number
        distance = self.number("H", vtable + entry) if entry < self.number("H", vtable) else 0
        return table + distance if distance else None

    @property
    def module_name(self) -> str:
        if (field := self.field(self.root, _NAME)) is None:
            raise unsupported("it has no name")
        string = self.follow(field)
        return bytes(self.bytes_at(string + 4, self.number("I", string))).decode()
