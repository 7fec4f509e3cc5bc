"""Each platform's modules hold code for that platform."""

import struct
import zipfile

import pytest

ELF32, ELF64 = 1, 2
X86_64, AARCH64, RISCV = 62, 183, 243
FLOAT_ABI_MASK, SINGLE_FLOAT, DOUBLE_FLOAT = 0b110, 0b010, 0b100


def kernels(module, suffix):
    with zipfile.ZipFile(f"{module}.vmfb") as archive:
        names = [name for name in archive.namelist() if name.endswith(suffix)]
        assert names
        return [archive.read(name) for name in names]


def header(elf):
    """Class, machine and flags."""
    assert elf[:4] == b"\x7fELF"
    (machine,) = struct.unpack_from("<H", elf, 18)
    (flags,) = struct.unpack_from("<I", elf, 36 if elf[4] == ELF32 else 48)
    return elf[4], machine, flags


@pytest.mark.parametrize(
    ("platform", "elf_class", "float_abi"),
    [("riscv64", ELF64, DOUBLE_FLOAT), ("riscv32", ELF32, SINGLE_FLOAT)],
)
def test_riscv(platform, elf_class, float_abi):
    for elf in kernels(f"models/blazeface_{platform}", ".so"):
        found_class, machine, flags = header(elf)
        assert (found_class, machine, flags & FLOAT_ABI_MASK) == (elf_class, RISCV, float_abi)
        assert b"zvl512b" in elf


@pytest.mark.parametrize(("platform", "machine"), [("x86_64", X86_64), ("arm64", AARCH64)])
def test_other_cpus(platform, machine):
    (elf,) = kernels(f"tests/modules/abs_{platform}", ".so")
    assert header(elf)[:2] == (ELF64, machine)


def test_cuda():
    (executable,) = kernels("tests/modules/abs_cuda", "nvptx_fb.fb")
    assert b".target sm_80" in executable
