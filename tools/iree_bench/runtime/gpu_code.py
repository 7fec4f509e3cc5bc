"""Reads the kernels of a module for NVIDIA's or AMD's GPUs."""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from iree_bench.base.errors import UserError
from iree_bench.runtime.flatbuffer import Flatbuffer

_CUDA_MAGIC, _HIP_MAGIC = b"CDA1", b"HIP1"
_HEADER_BYTES = 64
# Flatbuffer field numbers, from IREE's cuda_executable_def.fbs.
_EXPORTS, _MODULES = 0, 1
_MODULE_ORDINAL, _KERNEL_NAME, _SHARED_BYTES = 0, 1, 3
_PTX_IMAGE = 0


class CudaImage(NamedTuple):
    ptx: str
    dynamic_shared_bytes: dict[str, int]  # By kernel.


def _executables(vmfb: Path, magic: bytes) -> Iterator[tuple[Flatbuffer, int, int]]:
    """With the position and the size of each. A compile that failed leaves an empty file."""
    if not vmfb.stat().st_size:
        return
    with vmfb.open("rb") as file:
        module = Flatbuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
    for segment in module.segments():
        if module.bytes_at(segment.offset, segment.size)[:4] == magic:
            yield module, segment.offset, segment.size


def cuda_images(vmfb: Path) -> Iterator[CudaImage]:
    for module, start, _ in _executables(vmfb, _CUDA_MAGIC):
        root = module.follow(start + _HEADER_BYTES)
        texts = [module.string(each, _PTX_IMAGE) for each in module.tables(root, _MODULES)]
        images = [CudaImage(text, {}) for text in texts]
        if not all(".target sm_" in text for text in texts):
            raise UserError(
                "The module has machine code in place of PTX.",
                "Compile it without --iree-cuda-use-ptxas.",
            )
        for export in module.tables(root, _EXPORTS):
            shared = images[module.scalar("I", export, _MODULE_ORDINAL)].dynamic_shared_bytes
            shared[module.string(export, _KERNEL_NAME)] = module.scalar("I", export, _SHARED_BYTES)
        yield from images


def target_of(ptx: str) -> str:
    return str(re.findall(r"\.target (sm_\w+)", ptx)[0])


def amd_architectures(vmfb: Path) -> set[str]:
    """Such as gfx942. Code for a whole family, such as gfx11-generic, adds none."""
    return {
        name.decode()
        for module, start, size in _executables(vmfb, _HIP_MAGIC)
        for name in re.findall(rb"-amdhsa-\w*-(gfx[0-9a-f]{3,4})", module.bytes_at(start, size))
    }
