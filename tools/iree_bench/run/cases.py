"""Pairs an invocation with each of the reference's cases."""

import dataclasses
from pathlib import Path

from iree_bench.check import manifest
from iree_bench.run.commands import Invocation


def runs(
    invocation: Invocation, reference: Path, folder: Path, input_count: int | None = None
) -> list[tuple[Invocation, list[Path]]]:
    """For each case: the invocation with its inputs, and the files in `folder` for its outputs."""
    paired = []
    for number, case in enumerate(manifest.Reference.read(reference, input_count).cases):
        inputs = [
            f"{tensor.type}=@{manifest.input_file(reference, number, index)}"
            for index, tensor in enumerate(case.inputs)
        ]
        outputs = [manifest.output_file(folder, number, i) for i in range(len(case.outputs))]
        paired.append((dataclasses.replace(invocation, inputs=inputs), outputs))
    return paired
