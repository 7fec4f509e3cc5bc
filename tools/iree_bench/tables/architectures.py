"""The CPU architectures."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Architecture(NamedTuple):
    name: str  # As QEMU spells it. So do triples and `uname -m`, but for 32-bit Arm.
    iree_name: str  # As the format of a module's kernels spells it.
    baseline_cpu: str  # Zig's name for a CPU that has no extensions.
    is_riscv: bool = False
    needs_libcalls: bool = False  # The default of iree_platform's `libcalls`.
    has_bridge: bool = True  # Whether the emulator runs its modules, and not only its libraries.
    repair_flags: tuple[str, ...] = ()  # Without these, IREE miscompiles for it.


# AArch64's own layout prefers 4-byte alignment for 8-bit and 16-bit integers. IREE claims that
# alignment for every load of one, so LLVM takes a tiny constant to be all its first element.
_WITHOUT_PREFERRED_ALIGNMENT = (
    "--iree-llvmcpu-target-data-layout="
    "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-n32:64-S128-Fn32"
)

_ROWS = [
    Architecture("aarch64", "arm_64", "generic", repair_flags=(_WITHOUT_PREFERRED_ALIGNMENT,)),
    Architecture("arm", "arm_32", "generic", needs_libcalls=True, has_bridge=False),
    Architecture("riscv32", "riscv_32", "generic_rv32", is_riscv=True, needs_libcalls=True),
    Architecture("riscv64", "riscv_64", "generic_rv64", is_riscv=True),
    Architecture("x86_64", "x86_64", "x86_64"),
]

ARCHITECTURES = {row.name: row for row in _ROWS}

MIN_VECTOR_LENGTH = 128


def features_of_target(description: str) -> set[str]:
    """Reads a platform's CPU features from the IR in which the compiler has listed them."""
    listed = re.search(r'cpu_features = "([^"]*)"', description)
    signs = {name: sign for sign, name in re.findall(r"([-+])([^,]+)", listed[1] if listed else "")}
    return {name for name, sign in signs.items() if sign == "+"}


def vector_length(extensions: Iterable[str]) -> int:
    """The VLEN in bits that code for these RISC-V extensions may assume, or 0 without vectors."""
    lengths = (re.fullmatch(r"zvl(\d+)b", name) for name in extensions)
    return max((int(match[1]) for match in lengths if match), default=0)
