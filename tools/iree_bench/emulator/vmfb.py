"""Finds the kernels in a .vmfb, and makes the copy that the host's runtime loads."""

import platform
import re
import struct

from iree_bench.base.errors import listing
from iree_bench.runtime.flatbuffer import Flatbuffer, Segment, aligned, unsupported
from iree_bench.tables.architectures import ARCHITECTURES

# IREE's name for each architecture's kernels, and QEMU's.
_ARCHITECTURES = {f"embedded-elf-{a.iree_name}".encode(): a.name for a in ARCHITECTURES.values()}
# No longer than any of those, so it fits in their place.
_HOST_FORMAT = f"system-elf-{ARCHITECTURES[platform.machine()].iree_name}".encode()
_STUB_PLACEHOLDER = b"@OFFSET@@LENGTH@"
_ELF_MAGIC = b"\x7fELF"


def has_kernels(module: bytes) -> bool:
    """Whether it has any, wherever they lie. It then imports what loads them or what they call."""
    return bool(re.search(rb"hal\.executable\.(?!format|target)|hal_inline\.", module))


class Module(Flatbuffer):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._format_names: dict[int, bytes] = {}  # By position.
        self.executables: list[Segment] = []
        for segment in self.segments():
            self._read_segment(segment)

        architectures = {_ARCHITECTURES[name] for name in self._format_names.values()}
        # A module that only moves or fills data has no kernels, and may name no architecture.
        if len(architectures) > 1 or (self.executables and not architectures):
            raise unsupported(f"its embedded kernels are for {listing(sorted(architectures))}")
        self.architecture = next(iter(architectures), None)

    def _read_segment(self, segment: Segment) -> None:
        head = bytes(self.bytes_at(segment.offset, segment.size)[:64])
        if segment.is_inline:
            if head in _ARCHITECTURES:
                self._format_names[segment.offset - 4] = head
            elif head.startswith((_ELF_MAGIC, b"embedded-elf-", b"system-elf-")):
                raise unsupported("its kernels are of an unknown kind")
        elif head.startswith(_ELF_MAGIC):
            # Without its two fields, there is nothing to overwrite.
            if not (segment.offset_field and segment.size_field):
                raise unsupported("it was built with --iree-vm-emit-polyglot-zip=false")
            self.executables.append(segment)

    def for_host(self, stub: bytes) -> bytearray:
        """A copy in which each executable is a stub that points at the original. All else stays."""
        copy = bytearray(self.data)
        for position, name in self._format_names.items():
            struct.pack_into(f"<I{len(name)}s", copy, position, len(_HOST_FORMAT), _HOST_FORMAT)
        for each in self.executables:
            assert each.offset_field
            assert each.size_field
            copy += bytes(aligned(len(copy)) - len(copy))
            struct.pack_into("<Q", copy, each.offset_field, len(copy) - self.external_start)
            struct.pack_into("<Q", copy, each.size_field, len(stub))
            copy += stub.replace(_STUB_PLACEHOLDER, struct.pack("<QQ", each.offset, each.size))
        return copy
