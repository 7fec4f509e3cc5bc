"""Compares the CPU features that a platform's code may use with those that Linux lists."""

import re
from collections.abc import Callable, Set

from iree_bench.devices.facts import Facts
from iree_bench.tables.cpu_features import LINUX_NAMES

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
    "flags": _missing_flags(LINUX_NAMES["x86_64"]),
    "Features": _missing_flags(LINUX_NAMES["aarch64"]),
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
