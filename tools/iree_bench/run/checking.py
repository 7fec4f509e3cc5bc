"""Checks a module, and only then measures it. It is the same on every device."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench import process
from iree_bench.check import judge, manifest
from iree_bench.devices.device import Device
from iree_bench.run import cases
from iree_bench.run.commands import Invocation
from iree_bench.run.outcome import Outcome
from iree_bench.run.placing import place
from iree_bench.run.runtime import Runtime


class Meter(abc.ABC):
    """What is measured, which does depend on the device."""

    @abc.abstractmethod
    def adapt(self, runtime: Runtime, invocation: Invocation) -> Invocation:
        """As it is to be checked."""

    def watch(self, number: int, count: int, infer: Callable[[], process.Finished]) -> None:
        """Calls `infer`, the check's run on one of its inputs, which may be measured as it goes."""
        infer()

    @abc.abstractmethod
    def measure(self, runtime: Runtime, checked: Invocation, outputs: Sequence[Path]) -> Outcome:
        """On the first input."""


def _output_bytes(reference: Path, input_count: int | None) -> int:
    listed = manifest.Reference.read(reference, input_count).cases
    return sum(
        manifest.output_file(reference, number, index).stat().st_size
        for number, case in enumerate(listed)
        for index in range(len(case.outputs))
    )


def check_then_measure(
    device: Device,
    meter: Meter,
    runtime: Runtime,
    invocation: Invocation,
    reference: Path,
    input_count: int | None,
) -> Outcome:
    device.probe()
    invocations, outputs = zip(
        *cases.runs(invocation, reference, device.scratch, input_count), strict=True
    )
    runtime, placed = place(device, runtime, invocations, _output_bytes(reference, input_count))
    first = meter.adapt(runtime, placed[0])
    runtime.check_timing_flags(first)
    for number, each in enumerate(placed):
        run = dataclasses.replace(first, inputs=each.inputs), outputs[number]
        meter.watch(number, len(placed), functools.partial(runtime.infer, *run))

    fetched = device.fetch([file for files in outputs for file in files])
    checked = Outcome(check=judge.judge(reference, fetched, input_count))
    if checked.failure:
        return checked
    outcome = meter.measure(runtime, first, outputs[0])
    outcome.check = checked.check
    return outcome
