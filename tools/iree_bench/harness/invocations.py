"""Turns the description of a run into invocations, and puts what they read on a device."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from iree_bench.base import arrays, files
from iree_bench.check import manifest
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.running import Run
from iree_bench.contracts.workload import Generation
from iree_bench.devices.device import Device
from iree_bench.harness import generation
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

_FROM_FILE = "=@"


def for_cases(run: Run, folder: Path) -> list[tuple[Invocation, list[Path]]]:
    """For each case of the reference: its invocation, and the files in `folder` for its outputs.

    They run in turn, since each takes its state from the module's own outputs in the case before.
    """
    module, work = run.module, run.work
    metadata = files.read_json(module.metadata, Metadata)
    settings = module.driver, module.threads, module.flags, module.dispatch_repeats
    bare = Invocation(module.vmfb, metadata.signature.function, (), *settings)
    bare = dataclasses.replace(bare, parameters=metadata.scoped(module.parameters))
    found = []
    for number, case in enumerate(manifest.Reference.read(run.reference, run.input_count).cases):
        given = [manifest.input_file(run.reference, number, i) for i in range(len(case.inputs))]
        outputs = [manifest.output_file(folder, number, i) for i in range(len(case.outputs))]
        for each in metadata.state if number else []:
            given[each.input] = manifest.output_file(folder, number - 1, each.output)
        if isinstance(work, Generation):
            tokens = arrays.read_raw(given[0], case.inputs[0].type)
            invocation = generation.checked(bare, module.caller, tokens, work)
            found.append((invocation, outputs * work.new_tokens))
        else:
            inputs = [f"{x.type}{_FROM_FILE}{y}" for x, y in zip(case.inputs, given, strict=True)]
            found.append((dataclasses.replace(bare, inputs=inputs), outputs))
    return found


def _read_by(invocation: Invocation) -> list[Path]:
    inputs = [Path(path) for each in invocation.inputs if (path := each.partition(_FROM_FILE)[2])]
    modules = [invocation.vmfb, *filter(None, [invocation.caller])]
    return [*modules, *(archive for _, archive in invocation.parameters), *inputs]


def _moved(invocation: Invocation, there: Mapping[Path, Path]) -> Invocation:
    inputs = [each.partition(_FROM_FILE) for each in invocation.inputs]
    return dataclasses.replace(
        invocation,
        vmfb=there[invocation.vmfb],
        caller=invocation.caller and there[invocation.caller],
        parameters=[(scope, there[archive]) for scope, archive in invocation.parameters],
        inputs=[f"{x}{_FROM_FILE}{there[Path(path)]}" if path else x for x, _, path in inputs],
    )


def upload(
    device: Device,
    runtime: Runtime,
    invocations: Sequence[Invocation],
    outputs: Mapping[Path, int] = {},
) -> tuple[Runtime, list[Invocation]]:
    """Returns the same runtime and invocations, with the paths that they have on the device.

    `outputs` has the size of each file that they will write there.
    """
    tools = runtime.run_module, runtime.benchmark_module
    paths = [*dict.fromkeys([*tools, *(path for each in invocations for path in _read_by(each))])]
    paths = [path for path in paths if path not in outputs]
    there = dict(zip(paths, device.put(paths, sum(outputs.values())), strict=True))
    there |= {path: path for path in outputs}
    uploaded = Runtime(there[tools[0]], there[tools[1]], device.run, device.exists)
    return uploaded, [_moved(each, there) for each in invocations]
