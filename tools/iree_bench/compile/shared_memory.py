"""Makes --iree-llvmgpu-shared-memory-limit work. IREE 3.14 accepts that flag, and ignores it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import process

_LIMIT = "--iree-llvmgpu-shared-memory-limit="
_DEVICE = "--iree-hal-target-device="
_DESCRIPTION = re.compile(r"(#hal\.device\.target<.*max_workgroup_memory_bytes = )(\d+)(.*>) : ")


def limited(compiler: Path, flags: Sequence[str], remedy: str) -> Sequence[str]:
    """In place of CUDA's name, the flags get the compiler's own description of it, amended."""
    limits = [flag.removeprefix(_LIMIT) for flag in flags if flag.startswith(_LIMIT)]
    devices = [flag for flag in flags if flag.startswith(_DEVICE)]
    if not (limits and limits[-1].isdecimal() and devices == [f"{_DEVICE}cuda"]):
        return flags
    rest = [flag for flag in flags if not flag.startswith(_LIMIT)]
    targeting = [flag for flag in rest if flag.startswith((_DEVICE, "--iree-cuda-"))]
    command: process.Command = [compiler, os.devnull, *targeting, "--compile-to=preprocessing"]
    if not (found := _DESCRIPTION.search(process.run(command, remedy=remedy).stdout)):
        return flags
    described = f"{_DEVICE}{found[1]}{min(int(found[2]), int(limits[-1]))}{found[3]}"
    return [described if flag in devices else flag for flag in rest]
