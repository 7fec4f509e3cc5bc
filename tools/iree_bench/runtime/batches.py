"""Runs many samples in one process of iree-run-module, through a caller."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base.signature import Signature, TensorType
from iree_bench.runtime import callers
from iree_bench.runtime.commands import Invocation

_FUNCTION = "batch"


def compile_caller(
    compiler: Path, vmfb: Path, signature: Signature, size: int, output: Path
) -> None:
    """It calls the model once for each sample, and returns each first output."""
    inputs, types = len(signature.inputs), callers.buffers(size)
    model = callers.Callee(
        callers.module_name(vmfb), signature.function, inputs, len(signature.outputs)
    )
    given = [[f"%x{sample}_{index}" for index in range(inputs)] for sample in range(size)]
    takes = callers.arguments([each for sample in given for each in sample])
    lines = [
        model.declaration,
        f"util.func public @{_FUNCTION}({takes}) -> ({types}) {{",
        *(model.call(f"%y{number}", sample) for number, sample in enumerate(given)),
        f"util.return {', '.join(f'%y{number}#0' for number in range(size))} : {types} }}",
    ]
    callers.compile_caller(compiler, callers.source_of(lines), output)


def invocation(
    one: Invocation, caller: Path, types: Sequence[TensorType], stacked: Sequence[Path], size: int
) -> Invocation:
    """Each of `stacked` has one input of every sample."""
    inputs = [
        f"{type_}={'+' if sample else '@'}{path}"
        for sample in range(size)
        for type_, path in zip(types, stacked, strict=True)
    ]
    return dataclasses.replace(one, function=_FUNCTION, inputs=inputs, caller=caller)
