"""Chooses which of an object file's symbols other files can see."""

import io
from collections.abc import Set

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection


def with_exports(data: bytes, exported: Set[str]) -> bytes:
    """A copy in which these are the only global definitions.

    It also drops each undefined symbol that nothing refers to, which a partial link leaves behind.
    """
    elf, copy = ELFFile(io.BytesIO(data)), bytearray(data)
    table = elf.get_section_by_name(".symtab")
    sections = [each for each in elf.iter_sections() if isinstance(each, RelocationSection)]
    relocations = [(each, [*each.iter_relocations()]) for each in sections]
    referred = {0, *(each["r_info_sym"] for _, listed in relocations for each in listed)}

    kept = {}
    for number, symbol in enumerate(table.iter_symbols()):
        if symbol["st_shndx"] != "SHN_UNDEF":
            symbol["st_info"]["bind"] = "STB_GLOBAL" if symbol.name in exported else "STB_LOCAL"
        elif number not in referred:
            continue
        kept[number] = symbol.entry
    is_global = {number: entry["st_info"]["bind"] != "STB_LOCAL" for number, entry in kept.items()}
    order = sorted(kept, key=is_global.__getitem__)  # ELF wants the local ones first.
    new_numbers = {old: new for new, old in enumerate(order)}

    def write(offset: int, contents: bytes) -> None:
        copy[offset : offset + len(contents)] = contents

    write(table["sh_offset"], b"".join(elf.structs.Elf_Sym.build(kept[x]) for x in order))
    table.header["sh_size"] = len(order) * table["sh_entsize"]
    table.header["sh_info"] = len(order) - sum(is_global.values())
    at = elf["e_shoff"] + elf.get_section_index(".symtab") * elf["e_shentsize"]
    write(at, elf.structs.Elf_Shdr.build(table.header))
    word, type_bits = elf.elfclass // 8, 8 if elf.elfclass == 32 else 32
    for section, listed in relocations:
        for number, each in enumerate(listed):
            info = new_numbers[each["r_info_sym"]] << type_bits | each["r_info_type"]
            at = section["sh_offset"] + number * section["sh_entsize"] + word
            write(at, info.to_bytes(word, "little"))
    return bytes(copy)
