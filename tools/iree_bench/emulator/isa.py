"""Instruction sets: which extensions code was built for, and which one an instruction is from."""

import re

# In an ELF file's attributes: tag 5, then a string such as rv32i2p1_m2p0_zvl512b1p0.
_RISCV_ARCH_TAG = re.compile(rb"\x05rv(?:32|64)((?:_?[a-z][a-z0-9]*?\d+p\d+)+)\0")


def riscv_extensions(module: bytes) -> set[str]:
    """All that a module's kernels may use, those implied by a CPU or a profile included."""
    tags = (match[1].decode() for match in _RISCV_ARCH_TAG.finditer(module))
    return {re.sub(r"\d+p\d+$", "", part) for tag in tags for part in tag.split("_")}


def _riscv_extension(word: int) -> str:
    opcode, funct3, funct7 = word & 0x7F, word >> 12 & 7, word >> 25
    if word & 3 != 3:
        return "C or Zcb (compressed instructions)"
    float_memory = opcode in (0x07, 0x27)
    if opcode == 0x57 or (float_memory and funct3 not in (1, 2, 3)):
        return "V, or a Zve or Zv extension (vectors)"
    if float_memory:
        return {1: "Zfh", 2: "F", 3: "D"}[funct3]
    if opcode in (0x43, 0x47, 0x4B, 0x4F, 0x53):
        return ("F or Zfa", "D or Zfa", "Zfh", "Q")[funct7 & 3]
    if opcode == 0x2F:
        return "A (atomics)"
    if opcode in (0x33, 0x3B) and funct7 in (1, 7):
        return {1: "M (multiplication)", 7: "Zicond"}[funct7]
    return "Zba, Zbb or Zbs (bit manipulation)"


def likely_extension(architecture: str, instruction: bytes) -> str:
    """A guess from an illegal instruction's first four bytes."""
    word = int.from_bytes(instruction, "little")
    if architecture == "x86_64":
        return {0x62: "AVX-512", 0xC4: "AVX, FMA or AMX", 0xC5: "AVX"}.get(instruction[0], "SSE4")
    if architecture == "aarch64":
        return {0: "SME", 2: "SVE"}.get(word >> 25 & 15, "dotprod, i8mm, fp16 or bf16")
    return _riscv_extension(word)
