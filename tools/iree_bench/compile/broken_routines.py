"""Makes an object file's calls of IREE's broken routines into calls of undefined symbols.

IREE copies some of musl's routines into each object file, as local symbols. For 32-bit CPUs it
built them with a uint64_t of 32 bits, so those that use one have no body, or a wrong one. The
platform's libcalls define them instead. An object that has no such call is left as it is.

A module's linker script runs this file alone, so it imports only the standard library.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

BROKEN = frozenset({"exp", "expf", "floor", "fmaf", "log", "powf", "round"})

_ELF32 = b"\x7fELF\x01"
_SECTION, _SYMBOL, _WORD = struct.Struct("<10I"), struct.Struct("<3I2BH"), struct.Struct("<I")
_SYMBOL_TABLE, _RELOCATIONS, _EXECUTABLE = 2, (4, 9), 4
_FUNCTION, _SECTION_SYMBOL, _UNDEFINED_GLOBAL = 2, 3, 0x10


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class _Symbol(NamedTuple):
    name: int
    value: int
    size: int
    info: int
    other: int
    section: int


def _relocations_in_code(sections: list[_Section]) -> Iterator[int]:
    """The offset of the word that has each one's symbol and type."""
    for each in sections:
        if each.type in _RELOCATIONS and sections[each.info].flags & _EXECUTABLE:
            yield from range(each.offset + _WORD.size, each.offset + each.size, each.entry_size)


def redirected(original: bytes) -> bytes:
    data = bytearray(original)
    (start,), (count,) = _WORD.unpack_from(data, 32), struct.unpack_from("<H", data, 48)
    count = count or _Section(*_SECTION.unpack_from(data, start)).size  # If there are very many.
    headers = range(start, start + count * _SECTION.size, _SECTION.size)
    sections = [_Section(*_SECTION.unpack_from(data, at)) for at in headers]
    table = next(each for each in sections if each.type == _SYMBOL_TABLE)
    entries = data[table.offset : table.offset + table.size]
    symbols = [_Symbol(*each) for each in _SYMBOL.iter_unpack(entries)]

    def name_of(symbol: _Symbol) -> str:
        at = sections[table.link].offset + symbol.name
        return data[at : data.index(0, at)].decode(errors="replace")

    defined = (each for each in symbols if each.info & 15 == _FUNCTION and each.section)
    broken = {each.section: each for each in defined if name_of(each) in BROKEN}
    added: dict[_Symbol, int] = {}
    for at in _relocations_in_code(sections) if broken else ():
        number, type_ = divmod(_WORD.unpack_from(data, at)[0], 256)
        target = symbols[number]
        # A relocation may name a function by its section.
        routine = broken.get(target.section)
        if routine and (target == routine or target.info & 15 == _SECTION_SYMBOL):
            _WORD.pack_into(
                data, at, added.setdefault(routine, len(symbols) + len(added)) << 8 | type_
            )
    if not added:
        return original
    # The longer table goes at the end of the file.
    entries += b"".join(_SYMBOL.pack(x.name, 0, 0, _UNDEFINED_GLOBAL, 0, 0) for x in added)
    data += bytes(-len(data) % _WORD.size)
    moved = table._replace(offset=len(data), size=len(entries))
    _SECTION.pack_into(data, headers[sections.index(table)], *moved)
    return bytes(data + entries)


if __name__ == "__main__":
    # The compiler also links code for its own machine, with which it evaluates constants.
    if (contents := (path := Path(sys.argv[1])).read_bytes()).startswith(_ELF32):
        path.write_bytes(redirected(contents))
