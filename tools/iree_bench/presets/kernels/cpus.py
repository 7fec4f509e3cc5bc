"""What a kernel's shape depends on, from a platform's CPU features."""

import dataclasses
from collections.abc import Mapping, Set

from iree_bench.presets.kernels.elements import Element
from iree_bench.tables.architectures import ARCHITECTURES, vector_length


@dataclasses.dataclass(frozen=True)
class DotProduct:
    """An instruction that adds several products of narrow integers to each 32-bit lane."""

    intrinsics: Mapping[int, str]  # LLVM's names, by the number of lanes.
    element: Element  # Of both operands.
    is_unsigned: bool = False  # Whether the activations are. The weights are always signed.
    accumulates: bool = True
    # Whether it adds only two products, so that each word is first split into two of 16-bit pairs.
    splits_words: bool = False

    @property
    def group(self) -> int:
        return 32 // self.element.bits


@dataclasses.dataclass(frozen=True)
class Cpu:
    vector_bits: int = 0  # 0 without vectors.
    registers: int = 32
    # How many registers an instruction may treat as one. RISC-V calls it LMUL.
    register_groups: tuple[int, ...] = (1,)
    scalar_only: frozenset[Element] = frozenset()  # The types that its vectors can't hold.
    dot_product: DotProduct | None = None
    multiplies_by_scalar: bool = False  # Without a vector register for the scalar.
    multiplies_by_lane: bool = False  # So one load serves several steps of a reduction.
    # Whether it runs about one instruction a cycle, loads included, and has little memory.
    is_small: bool = False
    float_registers: int | None = None  # If scalar floats have more than integers do.
    is_serial: bool = False  # Whether one core runs all of each kernel.


def _x86(features: Set[str]) -> Cpu:
    bits = 512 if "avx512bw" in features else 256 if "avx2" in features else 128
    if {"avx512vnni", "avx512vl"} <= features or ("avxvnni" in features and bits == 256):
        names = {lanes: f"llvm.x86.avx512.vpdpbusd.{32 * lanes}" for lanes in (4, 8, 16)}
        dot = DotProduct(names, Element.I8, is_unsigned=True)
    else:
        names = {
            4: "llvm.x86.sse2.pmadd.wd",
            8: "llvm.x86.avx2.pmadd.wd",
            16: "llvm.x86.avx512.pmaddw.d.512",
        }
        dot = DotProduct(names, Element.I16, accumulates=False)
    return Cpu(bits, 32 if bits == 512 else 16, dot_product=dot)


def _arm(features: Set[str]) -> Cpu:
    dot = DotProduct({4: "llvm.aarch64.neon.sdot"}, Element.I8) if "dotprod" in features else None
    return Cpu(128, dot_product=dot, multiplies_by_lane=True)


def _arm32(features: Set[str]) -> Cpu:
    if "mve" in features or "mve.fp" in features:
        scalar_only = frozenset({Element.I64, *([] if "mve.fp" in features else [Element.F32])})
        return Cpu(128, 8, scalar_only=scalar_only, multiplies_by_scalar=True, is_small=True)
    dot = (
        DotProduct({1: "llvm.arm.smlad"}, Element.I8, splits_words=True)
        if "dsp" in features
        else None
    )
    # Of 16 registers, three are taken, and a loop needs two pointers and a count.
    return Cpu(0, 10, dot_product=dot, is_small=True, float_registers=32)


def _riscv(features: Set[str]) -> Cpu:
    subsets = {"zve64d"} if "v" in features else {name for name in features if name[:3] == "zve"}
    has = {
        Element.F32: any(not name.endswith("x") for name in subsets),
        Element.I64: any(name.startswith("zve64") for name in subsets),
    }
    bits = max(vector_length(features), 128 if "v" in features else 64 if has[Element.I64] else 32)
    return Cpu(
        bits if subsets else 0,
        register_groups=(1, 2, 4),
        scalar_only=frozenset(type_ for type_ in has if not has[type_]),
        multiplies_by_scalar=True,
    )


def describe(architecture: str, features: Set[str]) -> Cpu:
    if ARCHITECTURES[architecture].is_riscv:
        cpu = _riscv(features)
        is_small = architecture == "riscv32" and not cpu.vector_bits
        # LLVM keeps each product apart from its sum, which takes the other half of the registers.
        return dataclasses.replace(cpu, registers=16, is_small=True) if is_small else cpu
    return {"aarch64": _arm, "arm": _arm32, "x86_64": _x86}[architecture](features)
