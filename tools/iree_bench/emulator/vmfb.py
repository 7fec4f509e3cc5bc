"""Finds the kernels in a .vmfb, and makes the copy that the host's runtime loads."""

import dataclasses
import platform
import re
import struct
from collections.abc import Iterator

from iree_bench.base.errors import listing
from iree_bench.runtime.flatbuffer import Flatbuffer, unsupported
from iree_bench.tables.architectures import ARCHITECTURES

# IREE's name for each architecture's kernels, and QEMU's.
_ARCHITECTURES = {f"embedded-elf-{a.iree_name}".encode(): a.name for a in ARCHITECTURES.values()}
# No longer than any of those, so it fits in their place.
_HOST_FORMAT = f"system-elf-{ARCHITECTURES[platform.machine()].iree_name}".encode()
_STUB_PLACEHOLDER = b"@OFFSET@@LENGTH@"
_ELF_MAGIC = b"\x7fELF"
_ALIGNMENT = 64

# Flatbuffer field numbers: of the module, and of a segment.
_SEGMENTS = 9
_INLINE_DATA, _EXTERNAL_OFFSET, _EXTERNAL_SIZE = 2, 3, 4


def has_kernels(module: bytes) -> bool:
    """Whether it has any, wherever they lie. It then imports what loads them or what they call."""
    return bool(re.search(rb"hal\.executable\.(?!format|target)|hal_inline\.", module))


@dataclasses.dataclass(frozen=True)
class Executable:
    offset: int
    size: int
    # Where the flatbuffer stores those two.
    offset_field: int
    size_field: int


class Module(Flatbuffer):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._format_names: dict[int, bytes] = {}  # By position.
        self.executables: list[Executable] = []
        self._external_start = _aligned(self.end)
        for segment in self._segments(self.root):
            self._read_segment(segment)

        architectures = {_ARCHITECTURES[name] for name in self._format_names.values()}
        # A module that only moves or fills data has no kernels, and may name no architecture.
        if len(architectures) > 1 or (self.executables and not architectures):
            raise unsupported(f"its embedded kernels are for {listing(sorted(architectures))}")
        self.architecture = next(iter(architectures), None)

    def _segments(self, root: int) -> Iterator[int]:
        if (field := self.field(root, _SEGMENTS)) is not None:
            vector = self.follow(field)
            for index in range(self.number("I", vector)):
                yield self.follow(vector + 4 + 4 * index)

    def _read_segment(self, segment: int) -> None:
        if (field := self.field(segment, _INLINE_DATA)) is not None:
            vector = self.follow(field)
            head = bytes(self.bytes_at(vector + 4, self.number("I", vector))[:64])
            if head in _ARCHITECTURES:
                self._format_names[vector] = head
            elif head.startswith((_ELF_MAGIC, b"embedded-elf-", b"system-elf-")):
                raise unsupported("its kernels are of an unknown kind")
            return
        offset_field = self.field(segment, _EXTERNAL_OFFSET)
        size_field = self.field(segment, _EXTERNAL_SIZE)
        offset = self._external_start + (self.number("Q", offset_field) if offset_field else 0)
        size = self.number("Q", size_field) if size_field else 0
        if self.bytes_at(offset, size)[:4] == _ELF_MAGIC:
            # A flatbuffer leaves out a field that is zero, and then there is none to overwrite.
            if offset_field is None or size_field is None:
                raise unsupported("it was built with --iree-vm-emit-polyglot-zip=false")
            self.executables.append(Executable(offset, size, offset_field, size_field))

    def for_host(self, stub: bytes) -> bytearray:
        """A copy in which each executable is a stub that points at the original. All else stays."""
        copy = bytearray(self.data)
        for position, name in self._format_names.items():
            struct.pack_into(f"<I{len(name)}s", copy, position, len(_HOST_FORMAT), _HOST_FORMAT)
        for each in self.executables:
            copy += bytes(_aligned(len(copy)) - len(copy))
            struct.pack_into("<Q", copy, each.offset_field, len(copy) - self._external_start)
            struct.pack_into("<Q", copy, each.size_field, len(stub))
            copy += stub.replace(_STUB_PLACEHOLDER, struct.pack("<QQ", each.offset, each.size))
        return copy


def _aligned(position: int) -> int:
    return -(-position // _ALIGNMENT) * _ALIGNMENT
