"""Has NVIDIA's assembler say what each kernel needs of a GPU, which takes no GPU."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import UserError, raise_unless_repeatable
from iree_bench.results.compile_report import AssemblyReport
from iree_bench.results.measurements import measured
from iree_bench.runtime import gpu_code

_REMEDY = "No GPU would load it, so this is a fault in IREE. Try other flags, or another compiler."
_TOO_NEW = re.compile(r"Unsupported \.version|is not defined for option 'gpu-name'")
# How a module's figure follows from those of its kernels.
_COMBINED: dict[str, Callable[[list[int]], int]] = {
    "gpu_registers": max,
    "gpu_spills": sum,
    "gpu_shared_memory": max,
}


def _assemble(ptxas: Path, ptx: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "module.ptx").write_text(ptx)
        options = ["--verbose", f"--gpu-name={gpu_code.target_of(ptx)}", "-o", os.devnull]
        command: process.Command = [ptxas.absolute(), *options, "module.ptx"]
        return process.run(command, remedy=_REMEDY, cwd=Path(scratch)).stderr


def _figures(said: str, image: gpu_code.CudaImage) -> Iterator[tuple[str, str, int]]:
    """Each metric, kernel and value."""
    _, *parts = re.split(r"Compiling entry function '([^']+)'", said)
    for kernel, text in zip(parts[::2], parts[1::2], strict=True):

        def first(what: str, text: str = text) -> int:
            return int(found[1]) if (found := re.search(rf"(\d+) {what}", text)) else 0

        shared = first("bytes smem") + image.dynamic_shared_bytes.get(kernel, 0)
        yield "gpu_registers", kernel, first("registers")
        yield "gpu_spills", kernel, first("bytes spill stores")
        yield "gpu_shared_memory", kernel, shared


def report(ptxas: Path, vmfb: Path) -> AssemblyReport:
    by_kernel: dict[str, dict[str, int]] = {name: {} for name in _COMBINED}
    try:
        for image in gpu_code.cuda_images(vmfb):
            for metric, kernel, value in sorted(_figures(_assemble(ptxas, image.ptx), image)):
                by_kernel[metric][kernel] = value
    except UserError as error:
        raise_unless_repeatable(error)
        if isinstance(error, process.ToolError) and not _TOO_NEW.search(error.stderr):
            return AssemblyReport(failure=str(error))
        return AssemblyReport(note=f"There are no figures from ptxas. {error.cause}")
    totals = {name: combine([0, *by_kernel[name].values()]) for name, combine in _COMBINED.items()}
    version = re.findall(r", V([\d.]+)", process.run([ptxas, "--version"], remedy="").stdout)
    return AssemblyReport(measured(**totals), by_kernel, {"ptxas": version[0]})
