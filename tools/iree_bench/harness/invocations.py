"""Turns the description of a run into invocations, and puts what they read on a device."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import files
from iree_bench.check import manifest
from iree_bench.contracts.benchmark import Run
from iree_bench.contracts.model import Metadata
from iree_bench.devices.device import Device
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

_FROM_FILE = "=@"


def for_cases(run: Run, folder: Path) -> list[tuple[Invocation, list[Path]]]:
    """For each case of the reference: its invocation, and the files in `folder` for its outputs."""
    function = files.read_json(run.metadata, Metadata).signature.function
    settings = run.driver, run.threads, run.flags, run.dispatch_repeats
    found = []
    for number, case in enumerate(manifest.Reference.read(run.reference, run.input_count).cases):
        inputs = [
            f"{tensor.type}{_FROM_FILE}{manifest.input_file(run.reference, number, index)}"
            for index, tensor in enumerate(case.inputs)
        ]
        outputs = [manifest.output_file(folder, number, i) for i in range(len(case.outputs))]
        found.append((Invocation(run.vmfb, function, inputs, *settings), outputs))
    return found


def upload(
    device: Device, runtime: Runtime, invocations: Sequence[Invocation], spare_bytes: int = 0
) -> tuple[Runtime, list[Invocation]]:
    """Returns the same runtime and invocations, with the paths that they have on the device."""
    inputs = [[value.partition(_FROM_FILE) for value in each.inputs] for each in invocations]
    paths = [runtime.run_module, runtime.benchmark_module, *(each.vmfb for each in invocations)]
    paths = [*dict.fromkeys(paths + [Path(path) for values in inputs for _, _, path in values])]
    there = dict(zip(paths, device.put(paths, spare_bytes), strict=True))
    tools = there[runtime.run_module], there[runtime.benchmark_module]
    return Runtime(*tools, device.run, device.exists), [
        dataclasses.replace(
            each,
            vmfb=there[each.vmfb],
            inputs=[f"{type_}{_FROM_FILE}{there[Path(path)]}" for type_, _, path in values],
        )
        for each, values in zip(invocations, inputs, strict=True)
    ]
