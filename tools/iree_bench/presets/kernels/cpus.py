"""What a kernel's shape depends on, from a platform's CPU features."""

import dataclasses
from collections.abc import Callable, Set

from iree_bench.presets.kernels import instructions
from iree_bench.presets.kernels.elements import Element
from iree_bench.tables.architectures import vector_length


@dataclasses.dataclass(frozen=True)
class Cpu:
    vector_bits: int = 0  # 0 without vectors.
    registers: int = 32
    # How many registers an instruction may treat as one. RISC-V calls it LMUL.
    register_groups: tuple[int, ...] = (1,)
    scalar_only: frozenset[Element] = frozenset()  # The types that its vectors can't hold.
    dot_product: instructions.Instruction | None = None
    multiplies_by_scalar: bool = False  # Without a vector register for the scalar.
    multiplies_by_lane: bool = False  # So one load serves several steps of a reduction.
    is_in_order: bool = False  # Whether it runs about one instruction a cycle, loads included.
    avoids_floats: bool = False  # Whether products of dequantized tensors are made in integers.
    saves_memory: bool = False  # Whether a smaller weight is worth an addition each time.
    rounds_high_products: bool = False  # Whether (a * b + 2^31) >> 32 is the cheapest rescaling.
    float_registers: int | None = None  # If scalar floats have more than integers do.
    is_serial: bool = False  # Whether one core runs all of each kernel.


def _microcontroller(cpu: Cpu) -> Cpu:
    return dataclasses.replace(
        cpu, is_in_order=True, avoids_floats=True, saves_memory=True, rounds_high_products=True
    )


def _x86(features: Set[str]) -> Cpu:
    bits = 512 if "avx512bw" in features else 256 if "avx2" in features else 128
    return Cpu(bits, 32 if bits == 512 else 16)


def _arm32(features: Set[str]) -> Cpu:
    if "mve" in features or "mve.fp" in features:
        scalar_only = frozenset({Element.I64, *([] if "mve.fp" in features else [Element.F32])})
        return _microcontroller(Cpu(128, 8, scalar_only=scalar_only, multiplies_by_scalar=True))
    # Of 16 registers, three are taken, and a loop needs two pointers and a count.
    return _microcontroller(Cpu(0, 10, float_registers=32))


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


def _riscv32(features: Set[str]) -> Cpu:
    if (cpu := _riscv(features)).vector_bits:
        return cpu
    # LLVM keeps each product apart from its sum, which takes the other half of the registers.
    return _microcontroller(dataclasses.replace(cpu, registers=16))


_BY_ARCHITECTURE: dict[str, Callable[[Set[str]], Cpu]] = {
    "aarch64": lambda _: Cpu(128, multiplies_by_lane=True),
    "arm": _arm32,
    "riscv32": _riscv32,
    "riscv64": _riscv,
    "x86_64": _x86,
}


def describe(architecture: str, features: Set[str]) -> Cpu:
    cpu = _BY_ARCHITECTURE[architecture](features)
    best = instructions.best(architecture, features, lanes=max(cpu.vector_bits // 32, 1))
    return dataclasses.replace(cpu, dot_product=best)
