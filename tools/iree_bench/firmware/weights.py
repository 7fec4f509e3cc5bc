"""Gets the bytes of a module's constant buffers, which MLIR's bindings can't read."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from iree.compiler import ir

from iree_bench.base import process
from iree_bench.mlir import iree_wheel
from iree_bench.mlir.walking import children

# With a name and a type, each becomes a member of the module's zip file.
_HOLDER = """util.func public @{name}() -> !util.buffer {{
  %0 = util.buffer.constant "{name}" <mime_type = "application/octet-stream"> : !util.buffer = ""
  util.return %0 : !util.buffer
}}"""


def _values(module: Any) -> Iterator[Any]:
    pending = [each for each in children(module.operation) if each.name.startswith("util.")]
    while pending:
        if (operation := pending.pop()).name == "util.buffer.constant":
            yield operation.attributes["value"]
        pending += children(operation)


def read(module: Any, folder: Path) -> dict[Any, bytes]:
    """By attribute. IREE writes them out, from a module that holds nothing else."""
    names = {value: f"weights{at}" for at, value in enumerate(dict.fromkeys(_values(module)))}
    if not names:
        return {}
    holder = ir.Module.parse("\n".join(_HOLDER.format(name=name) for name in names.values()))
    for function, value in zip(children(holder.operation), names, strict=True):
        next(children(function)).attributes["value"] = value
    with (mlir := folder / "weights.mlir").open("w") as file:
        holder.operation.print(file=file)
    compiler, vmfb = iree_wheel.compiler_tool("iree-compile"), folder / "weights.vmfb"
    process.run([compiler, mlir, "--compile-from=hal", "-o", vmfb], remedy="")
    with zipfile.ZipFile(vmfb) as archive:
        # IREE may add a number to a name, after an underscore.
        members = {Path(each).stem.partition("_")[0]: each for each in archive.namelist()}
        return {value: archive.read(members[name]) for value, name in names.items()}
