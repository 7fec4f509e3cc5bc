"""Reads a .vmfb, which is an optional zip header, a size, a flatbuffer, and then large data.

None of that is a stable interface, so whatever is unexpected is refused.
"""

import mmap
import struct
from collections.abc import Iterator
from typing import NamedTuple

from iree_bench.base.errors import UserError

_ALIGNMENT = 64

# Field numbers: of the module, and of a segment.
_NAME, _SEGMENTS = 0, 9
_INLINE_DATA, _EXTERNAL_OFFSET, _EXTERNAL_SIZE = 2, 3, 4


def unsupported(cause: str) -> UserError:
    return UserError(
        f"This module can't be run here: {cause}.",
        "Compile it for one target, with IREE's default linking and file layout.",
    )


def aligned(position: int) -> int:
    return -(-position // _ALIGNMENT) * _ALIGNMENT


class Segment(NamedTuple):
    """A constant or an executable."""

    offset: int
    size: int
    is_inline: bool
    # Where the flatbuffer stores those two for a segment that lies after it. A zero isn't stored.
    offset_field: int | None = None
    size_field: int | None = None


class Flatbuffer:
    """A position is an offset in the whole file."""

    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data = data
        start = 0
        if data[:4] == b"PK\x03\x04":
            start = 30 + self.number("H", 26) + self.number("H", 28)
        if data[start + 8 : start + 12] != b"IREE":
            raise unsupported("it isn't an IREE module")
        self.external_start = aligned(start + 4 + self.number("I", start))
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

    def scalar(self, code: str, table: int, number: int) -> int:
        return self.number(code, field) if (field := self.field(table, number)) else 0

    def string(self, table: int, number: int) -> str:
        if (field := self.field(table, number)) is None:
            raise unsupported("it lacks a name or a kernel")
        string = self.follow(field)
        return bytes(self.bytes_at(string + 4, self.number("I", string))).decode(errors="replace")

    def tables(self, table: int, number: int) -> Iterator[int]:
        if (field := self.field(table, number)) is not None:
            vector = self.follow(field)
            for index in range(self.number("I", vector)):
                yield self.follow(vector + 4 + 4 * index)

    @property
    def module_name(self) -> str:
        return self.string(self.root, _NAME)

    def segments(self) -> Iterator[Segment]:
        for table in self.tables(self.root, _SEGMENTS):
            if (field := self.field(table, _INLINE_DATA)) is not None:
                vector = self.follow(field)
                yield Segment(vector + 4, self.number("I", vector), is_inline=True)
            else:
                yield Segment(
                    self.external_start + self.scalar("Q", table, _EXTERNAL_OFFSET),
                    self.scalar("Q", table, _EXTERNAL_SIZE),
                    is_inline=False,
                    offset_field=self.field(table, _EXTERNAL_OFFSET),
                    size_field=self.field(table, _EXTERNAL_SIZE),
                )
