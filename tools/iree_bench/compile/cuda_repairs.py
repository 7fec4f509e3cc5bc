"""Works around faults in IREE's CUDA code generator, with flags that only a module in need gets."""

import os
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from iree_bench.base import process
from iree_bench.base.errors import UserError
from iree_bench.runtime import gpu_code

_CUDA = "--iree-hal-target-device=cuda"
# IREE's own buffers have this alignment, and those of NVIDIA's math library have less.
_PRIVATE_BUFFER = re.compile(r"\.entry (\w+)[^{]*\{\s*\.local \.align (?:64|128) ")

# Runs the compiler with these flags added, which say what to write.
Attempt = Callable[[Sequence[str]], process.Finished]


def _has_private_tiles(vmfb: Path, attempt: Attempt) -> bool:
    """If a kernel that spreads vectors over a warp has an operation that didn't vectorize, each
    thread writes its own part of a tile to private memory, and then reads the whole tile."""
    try:
        images = [*gpu_code.cuda_images(vmfb)]
    except UserError:
        return False
    if not (suspects := [x for each in images for x in _PRIVATE_BUFFER.findall(each.ptx)]):
        return False
    with tempfile.TemporaryDirectory() as scratch:
        dump = f"--iree-hal-dump-executable-configurations-to={scratch}"
        attempt([dump, "--compile-to=executable-configurations", "--emit-mlir-bytecode", f"-o={os.devnull}"])
        texts = [file.read_text() for file in Path(scratch).iterdir()]
    spread = [re.sub(r"\W", "_", text) for text in texts if "VectorDistribute" in text]
    return any(name in text for name in suspects for text in spread)


class Repair(NamedTuple):
    flag: str
    fault: str
    complaint: str  # A pattern in what the compiler says, if it fails without the flag.
    is_wrong: Callable[[Path, Attempt], bool] = lambda *_: False  # If it doesn't fail.

    def __str__(self) -> str:
        return f"Compiled with {self.flag}, since IREE {self.fault}"


_REPAIRS = [
    Repair(
        "--iree-llvmgpu-enable-small-float-emulation=true",
        "has no float8 for this GPU",
        "for op: arith.(trunc|ext)f|failed for operation: builtin.unrealized_conversion_cast",
    ),
    Repair(
        "--iree-codegen-llvmgpu-use-reduction-vector-distribution=false",
        "can't spread one of its reductions over a warp",
        "failed to distribute|'vector.contract' op failed to verify",
        _has_private_tiles,
    ),
]


def available(flags: Sequence[str]) -> list[Repair]:
    """The user's own value for a flag stands."""
    given = {flag.partition("=")[0] for flag in flags}
    return [x for x in _REPAIRS if _CUDA in flags and x.flag.partition("=")[0] not in given]


def compile_repaired(
    attempt: Attempt, vmfb: Path, repairs: Sequence[Repair]
) -> tuple[process.Finished, list[Repair]]:
    """Compiles to `vmfb` again for each of the repairs that turns out to be needed."""
    applied: list[Repair] = []

    def repaired(more: Sequence[str]) -> process.Finished:
        return attempt([*(each.flag for each in applied), *more])

    while True:
        untried = [each for each in repairs if each not in applied]
        try:
            finished = repaired([f"-o={vmfb}"])
        except process.ToolError as error:
            if not (needed := [x for x in untried if re.search(x.complaint, error.stderr)]):
                raise
        else:
            if not (needed := [x for x in untried if x.is_wrong(vmfb, repaired)]):
                return finished, applied
        applied += needed
