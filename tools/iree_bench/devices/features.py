"""Compares the CPU features that a platform's code may use with those that Linux lists."""

import re
from collections.abc import Callable, Set

from iree_bench.devices.facts import Facts

# LLVM's names to Linux's, for those that kernels are made with.
_X86 = {
    name: name.replace(".", "_").replace("-", "_")
    for name in (
        *("ssse3", "sse4.1", "sse4.2", "popcnt", "movbe", "bmi2", "f16c", "fma", "avx", "avx2"),
        *("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512ifma", "avx512vbmi"),
        *("gfni", "amx-tile", "amx-int8", "amx-bf16"),
    )
} | {
    f"avx{stem}{name}": f"avx{stem}_{name}"
    for stem, names in {"512": "bf16 bitalg fp16 vbmi2 vnni vpopcntdq", "": "vnni"}.items()
    for name in names.split()
}
_X86 |= {"sse3": "pni", "bmi": "bmi1", "lzcnt": "abm"}
_ARM = {name: name for name in ("bf16", "i8mm", "sve", "sve2", "sme", "sme2")} | {
    "dotprod": "asimddp",
    "fp16fml": "asimdfhm",
    "fullfp16": "asimdhp",
    "lse": "atomics",
    "neon": "asimd",
    "rdm": "asimdrdm",
}
_RISCV_LETTERS = {*"mafdcv"}
_RISCV_WORDS = {"zba", "zbb", "zbs", "zcb", "zfa", "zfh", "zicond", "zvbb", "zvfh"}


def _missing_flags(names: dict[str, str]) -> Callable[[Set[str], str], set[str]]:
    return lambda wanted, line: {
        name for name in wanted & names.keys() if names[name] not in line.split()
    }


def _missing_extensions(wanted: Set[str], isa: str) -> set[str]:
    base, *words = isa.split("_")
    letters = re.split("[sxz]", base[len("rv64") :])[0]
    missing = set(wanted & _RISCV_LETTERS) - set(letters)
    if "v" not in letters and "v" not in wanted:
        missing |= {name for name in wanted if name.startswith("zve")} - set(words)
    # Before Linux 6.5, which began to list zicsr, a kernel lists few of the words or none.
    return missing | (set(wanted & _RISCV_WORDS) - set(words) if "zicsr" in words else set())


# The lines of /proc/cpuinfo, each one architecture's.
_READERS = {
    "flags": _missing_flags(_X86),
    "Features": _missing_flags(_ARM),
    "isa": _missing_extensions,
}

# Those that give wider vectors, or more products in one instruction.
_WIDE = {
    "flags": ["avx2", "avx512f", "avx512vnni", "avxvnni", "amx-int8"],
    "Features": ["dotprod", "i8mm", "sve", "sme"],
}


def missing(wanted: Set[str], facts: Facts) -> list[str]:
    """The wanted features that any core lacks."""
    lacking = (
        read(wanted, line) for key, read in _READERS.items() for line in facts.values.get(key, ())
    )
    return sorted(set().union(*lacking))


def wider(used: Set[str], facts: Facts) -> list[str]:
    """The features that would speed up a framework on this CPU, and aren't among those used."""
    found = [name for key in _WIDE if key in facts.values for name in _WIDE[key]]
    used = {*used, "avxvnni"} if "avx512vnni" in used else used  # The same, in narrower vectors.
    return [name for name in found if name not in used and not missing({name}, facts)]
