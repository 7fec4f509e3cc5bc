"""Compiles a module once more, and sorts what the compiler dumps by kernel."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import files, process
from iree_bench.compile import shared_memory
from iree_bench.compile.repairs import needed_flags
from iree_bench.contracts.kernels import INDEX, Index, KernelCode
from iree_bench.kernels import disassembly, listings

_LONGEST_STEM = 200
_FROM_LISTING = (
    "The disassembler can't read this kernel, so this is the compiler's own listing. That comes"
    " from a second run of LLVM's back end, and may differ a little from the code that ran."
)
_NO_ASSEMBLY = "This backend gives no assembly."


def _plain(name: str) -> str:
    """Backends replace different characters of a name, so names are matched without any."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def _assemblies(dumped: Path) -> dict[str, tuple[str, str | None]]:
    """Each function's text, and a note on it."""
    found: dict[str, tuple[str, str | None]] = {}
    for file in sorted(dumped.iterdir()):
        note = _FROM_LISTING if file.suffix == ".s" else None
        found |= {_plain(name): (text, note) for name, text in listings.functions(file)}
    for file in sorted(dumped.glob("*.o")):
        found |= {_plain(name): (text, None) for name, text in disassembly.functions(file)}
    return found


def _sort_by_kernel(dumped: Path, folder: Path) -> None:
    assemblies, index = _assemblies(dumped), Index()
    for file in sorted(dumped.glob("configured_*.mlir")):
        mlir = file.read_text()
        for name in listings.exports(mlir):
            stem = _plain(name)[-_LONGEST_STEM:]
            text, note = assemblies.get(_plain(name), ("", _NO_ASSEMBLY))
            code = KernelCode(f"{stem}.mlir", f"{stem}.s" if text else None, note=note)
            code.configuration = [*listings.configuration(mlir)]
            code.instruction_mix = listings.instruction_mix(text)
            files.write(folder / code.mlir, mlir.encode())
            if code.assembly:
                files.write(folder / code.assembly, text.encode())
            index[name] = code
    files.write_json(folder / INDEX, index)


def write(
    compiler: Path, mlir: Path, flags: Sequence[str], folder: Path, repairs: bool = True
) -> None:
    remedy = "Get the module to compile."
    flags = shared_memory.limited(compiler, flags, remedy)

    def attempt(more: Sequence[str]) -> process.Finished:
        brief = "--mlir-print-op-on-diagnostic=false"
        return process.run([compiler, mlir, *flags, brief, *more], remedy=remedy)

    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as sources:
        vmfb = Path(scratch, "module.vmfb")
        added = needed_flags(attempt, flags, Path(sources)) if repairs else []
        kinds = ("configurations", "intermediates", "binaries")
        dumps = [f"--iree-hal-dump-executable-{kind}-to={scratch}" for kind in kinds]
        attempt([*added, *dumps, f"-o={vmfb}"])
        folder.mkdir(exist_ok=True)
        _sort_by_kernel(Path(scratch), folder)
