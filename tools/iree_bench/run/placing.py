"""Puts what a run reads on a device."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from iree_bench.devices.device import Device
from iree_bench.run.commands import Invocation
from iree_bench.run.runtime import Runtime

_FROM_FILE = "=@"


def place(
    device: Device, runtime: Runtime, invocations: Sequence[Invocation], spare_bytes: int = 0
) -> tuple[Runtime, list[Invocation]]:
    """The same, as they are on the device."""
    inputs = [[value.partition(_FROM_FILE) for value in each.inputs] for each in invocations]
    files = [runtime.run_module, runtime.benchmark_module, *(each.vmfb for each in invocations)]
    files += [Path(path) for values in inputs for _, _, path in values]
    files = [*dict.fromkeys(files)]
    there = dict(zip(files, device.put(files, spare_bytes), strict=True))
    tools = there[runtime.run_module], there[runtime.benchmark_module]
    return Runtime(*tools, device.run, device.exists), [
        dataclasses.replace(
            each,
            vmfb=there[each.vmfb],
            inputs=[f"{type_}{_FROM_FILE}{there[Path(path)]}" for type_, _, path in values],
        )
        for each, values in zip(invocations, inputs, strict=True)
    ]
