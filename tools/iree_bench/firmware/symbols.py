"""Chooses which of an object file's symbols other files can see."""

import io
from collections.abc import Set

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection


def with_exports(data: bytes, exported: Set[str], replaced: Set[str] = frozenset()) -> bytes:
    """A copy in which these functions are the only global definitions.

    Each function in `replaced`, which must have a section of its own, becomes undefined. An
    undefined symbol that nothing refers to is dropped, since a partial link leaves those behind.
    """
    elf, copy = ELFFile(io.BytesIO(data)), bytearray(data)
    table = elf.get_section_by_name(".symtab")
    sections = [each for each in elf.iter_sections() if isinstance(each, RelocationSection)]
    relocations = [(each, [*each.iter_relocations()]) for each in sections]
    symbols = [*table.iter_symbols()]
    # A relocation may name a function by its section.
    owners = {x["st_shndx"]: at for at, x in enumerate(symbols) if x.name in replaced}
    meant = [
        owners.get(x["st_shndx"], at) if x["st_info"]["type"] == "STT_SECTION" else at
        for at, x in enumerate(symbols)
    ]
    referred = {0, *(meant[each["r_info_sym"]] for _, listed in relocations for each in listed)}

    kept = {}
    for number, symbol in enumerate(symbols):
        # A file that has one kernel is named after it.
        is_function = symbol["st_info"]["type"] == "STT_FUNC"
        if is_function and symbol.name in replaced:
            symbol.entry.update(st_shndx="SHN_UNDEF", st_value=0, st_size=0)
            symbol["st_info"]["bind"] = "STB_GLOBAL"
        if symbol["st_shndx"] != "SHN_UNDEF":
            is_exported = is_function and symbol.name in exported
            symbol["st_info"]["bind"] = "STB_GLOBAL" if is_exported else "STB_LOCAL"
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
            info = new_numbers[meant[each["r_info_sym"]]] << type_bits | each["r_info_type"]
            at = section["sh_offset"] + number * section["sh_entsize"] + word
            write(at, info.to_bytes(word, "little"))
    return bytes(copy)
