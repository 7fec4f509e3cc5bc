"""NVIDIA's GPUs, by the names that PTX has for them, such as sm_80."""

import re

# The most shared memory that a block can have, from each compute capability up to the next.
_SHARED_KIB = {0: 48, 70: 96, 75: 64, 80: 163, 86: 99, 87: 163, 88: 99, 90: 227, 120: 99}


def capability(target: str) -> int:
    return int(re.sub(r"\D", "", target))


def max_shared_bytes(target: str) -> int:
    return _SHARED_KIB[max(each for each in _SHARED_KIB if each <= capability(target))] << 10


def runs_on(target: str, gpu: str) -> bool:
    """PTX runs on later GPUs, unless an `a` ties it to one kind, or an `f` to one family."""
    needed, given = capability(target), capability(gpu)
    if target.endswith("a"):
        return given == needed
    return given >= needed and (not target.endswith("f") or given // 10 == needed // 10)
