"""Runs many samples in one process of iree-run-module, which calls only one function.

That function is in a second module, which has no kernels. It calls the model's own module once for
each sample, and returns each first output.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import files, process
from iree_bench.base.signature import Signature, TensorType
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.flatbuffer import Flatbuffer

_FUNCTION = "batch"


def _types(count: int) -> str:
    return ", ".join(["!hal.buffer_view"] * count)


def _caller_text(module: str, signature: Signature, size: int) -> str:
    name = "".join(f"\\{byte:02X}" for byte in f"{module}.{signature.function}".encode())
    inputs, outputs = len(signature.inputs), len(signature.outputs)
    type_ = f"({_types(inputs)}) -> ({_types(outputs)})"
    given = [[f"%x{sample}_{index}" for index in range(inputs)] for sample in range(size)]
    arguments = ", ".join(f"{each}: {_types(1)}" for sample in given for each in sample)
    lines = [
        "module @iree_bench_batch {",
        f'util.func private @"{name}"{type_}',
        f"util.func public @{_FUNCTION}({arguments}) -> ({_types(size)}) {{",
        *(
            f'%y{number}:{outputs} = util.call @"{name}"({", ".join(sample)}) : {type_}'
            for number, sample in enumerate(given)
        ),
        f"util.return {', '.join(f'%y{number}#0' for number in range(size))} : {_types(size)}",
        "}}",
    ]
    return "\n".join(lines)


def compile_caller(
    compiler: Path, vmfb: Path, signature: Signature, size: int, output: Path
) -> None:
    text = _caller_text(Flatbuffer(vmfb.read_bytes()).module_name, signature, size)
    with files.replacing(output) as partial:
        partial.write_text(text)
        command: list[str | Path] = [compiler, "-", "--compile-from=hal", "-o", f"{partial}.vmfb"]
        process.run(command, remedy="Use a later compiler, or remove dataset.", reading=partial)
        Path(f"{partial}.vmfb").replace(partial)


def invocation(
    one: Invocation, caller: Path, types: Sequence[TensorType], stacked: Sequence[Path], size: int
) -> Invocation:
    """Each of `stacked` has one input of every sample."""
    inputs = [
        f"{type_}={'+' if sample else '@'}{path}"
        for sample in range(size)
        for type_, path in zip(types, stacked, strict=True)
    ]
    flags = [*one.flags, f"--module={caller}"]
    return dataclasses.replace(one, function=_FUNCTION, inputs=inputs, flags=flags)
