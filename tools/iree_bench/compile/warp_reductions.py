"""Works around faults in how IREE spreads a CUDA kernel's reduction over the threads of a warp.

Without that spreading, every reduction in the module is slower. So only a module in need loses it.
"""

import os
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import UserError
from iree_bench.runtime import gpu_code

_SPREADING = "--iree-codegen-llvmgpu-use-reduction-vector-distribution"
FLAG = f"{_SPREADING}=false"
DESCRIPTION = f"Compiled with {FLAG}, since IREE can't spread one of its reductions over a warp"
_PRIVATE_MEMORY = re.compile(r"\.entry (\w+)[^{]*\{\s*\.local .*\[(\d+)\]")
_LEAST_TILE_BYTES = 64  # NVIDIA's math library has smaller private arrays of its own.

# Runs the compiler with these flags added, which say what to write.
Attempt = Callable[[Sequence[str]], process.Finished]


def _has_private_tiles(vmfb: Path, attempt: Attempt) -> bool:
    """If an operation in such a kernel isn't vectorized, each thread writes its part of a tile to
    memory of its own, and may then read the whole tile."""
    try:
        images = [*gpu_code.cuda_images(vmfb)]
    except UserError:
        return False
    private = [found for each in images for found in _PRIVATE_MEMORY.findall(each.ptx)]
    if not (suspects := [kernel for kernel, size in private if int(size) >= _LEAST_TILE_BYTES]):
        return False
    with tempfile.TemporaryDirectory() as scratch:
        dump = f"--iree-hal-dump-executable-configurations-to={scratch}"
        until = ["--compile-to=executable-configurations", "--emit-mlir-bytecode"]
        attempt([dump, *until, f"-o={os.devnull}"])
        texts = [file.read_text() for file in Path(scratch).iterdir()]
    spread = [re.sub(r"\W", "_", text) for text in texts if "VectorDistribute" in text]
    return any(name in text for name in suspects for text in spread)


def may_be_faulty(flags: Sequence[str]) -> bool:
    """The user's own value for the flag stands."""
    is_given = any(flag.startswith(_SPREADING) for flag in flags)
    return "--iree-hal-target-device=cuda" in flags and not is_given


def are_faulty(outcome: process.Finished | process.ToolError, vmfb: Path, attempt: Attempt) -> bool:
    if isinstance(outcome, process.ToolError):
        return "failed to distribute" in outcome.stderr
    return _has_private_tiles(vmfb, attempt)
