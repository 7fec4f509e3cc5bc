"""Disassembles the object file that IREE links into a module.

IREE can write a listing too, but it runs LLVM's back end a second time for that, on IR that the
first run has changed. So the listing's loops often aren't the ones that were measured.
"""

import collections
import re
from collections.abc import Iterator
from pathlib import Path

import capstone
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection

_RISCV = sum(
    getattr(capstone, f"CS_MODE_RISCV_{extension}")
    for extension in ("A", "C", "FD", "V", "ZBA", "ZBB", "ZBC", "ZBS")
)
# By the ELF file's machine and its class.
_MODES = {
    ("EM_AARCH64", 64): (capstone.CS_ARCH_AARCH64, 0),
    ("EM_RISCV", 32): (capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | _RISCV),
    ("EM_RISCV", 64): (capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV64 | _RISCV),
    ("EM_X86_64", 64): (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
}
_SECTION_PREFIX = ".text."  # IREE gives each function a section.
_BRANCH = re.compile(r"j(?!alr|r$).*|b|b\..*|b(eq|ne|lt|le|gt|ge)[uz]?|[ct]bn?z")
_ADDRESS = re.compile(r"(?<![^ ])#?(0x[0-9a-f]+|\d+)$")
_ELEMENT_WIDTH = re.compile(r"\be(0x[0-9a-f]+)")  # Capstone prints e32 as e0x20.

_Instruction = tuple[int, int, str, str]  # Its address, size, mnemonic and operands.


def _references(elf: ELFFile) -> dict[str, dict[int, str]]:
    """For each section, the symbols whose addresses the linker will put in it, by offset."""
    found: dict[str, dict[int, str]] = collections.defaultdict(dict)
    for table in elf.iter_sections():
        if isinstance(table, RelocationSection):
            section = elf.get_section(table["sh_info"]).name
            symbols = elf.get_section(table["sh_link"])
            for each in table.iter_relocations() if section.startswith(_SECTION_PREFIX) else ():
                name = symbols.get_symbol(each["r_info_sym"]).name
                if name and not name.startswith("."):
                    found[section][each["r_offset"]] = name
    return found


def _lines(instructions: list[_Instruction], references: dict[int, str]) -> Iterator[str]:
    """Labels stand for addresses, so that one more instruction changes only one line."""
    symbols = {
        address: references[offset]
        for address, size, _, _ in instructions
        for offset in range(address, address + size)
        if offset in references
    }
    branches = {
        address: int(target[1], 0)
        for address, _, mnemonic, operands in instructions
        if _BRANCH.fullmatch(mnemonic) and (target := _ADDRESS.search(operands))
        if address not in symbols
    }
    labels = {target: f".L{number}" for number, target in enumerate(sorted({*branches.values()}))}
    for address, _, mnemonic, operands in instructions:
        if address in labels:
            yield f"{labels[address]}:"
        if address in branches:
            operands = _ADDRESS.sub(labels[branches[address]], operands)
        operands = _ELEMENT_WIDTH.sub(lambda match: f"e{int(match[1], 0)}", operands)
        symbol = f"  # {symbols[address]}" if address in symbols else ""
        yield f"\t{mnemonic} {operands}".rstrip() + symbol


def functions(path: Path) -> Iterator[tuple[str, str]]:
    """Each function's name and assembly, unless it has an instruction that Capstone lacks."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        if not (mode := _MODES.get((elf["e_machine"], elf.elfclass))):
            return
        decoder, references = capstone.Cs(*mode), _references(elf)
        for section in elf.iter_sections():
            if section.name.startswith(_SECTION_PREFIX):
                instructions = [*decoder.disasm_lite(code := section.data(), 0)]
                if sum(size for _, size, _, _ in instructions) == len(code):
                    lines = _lines(instructions, references[section.name])
                    name = section.name.removeprefix(_SECTION_PREFIX)
                    yield name, "".join(f"{line}\n" for line in lines)
