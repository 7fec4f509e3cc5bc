"""Checks a module, and only then measures it. It is the same on every device."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.check import judge
from iree_bench.contracts.running import BuiltLibrary, Run
from iree_bench.devices.device import Device
from iree_bench.harness import accuracy, invocations, library
from iree_bench.harness.outcome import Outcome
from iree_bench.results.checks import Check
from iree_bench.results.measurements import Metric, measured
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime, peak_memory


class Meter(abc.ABC):
    """Does the measuring, which is the part that depends on the device."""

    @abc.abstractmethod
    def adapt(self, runtime: Runtime, invocation: Invocation) -> Invocation:
        """Returns the invocation as it is to be checked and measured."""

    def begin(self, stage: str) -> None:  # noqa: B027
        """Hears that a new part of a long run starts."""

    def watch(self, number: int, count: int, infer: Callable[[], process.Finished]) -> None:
        """Calls `infer`, the check's run on one of its inputs, which may be measured as it goes."""
        infer()

    @abc.abstractmethod
    def measure(self, runtime: Runtime, checked: Invocation, outputs: Sequence[Path]) -> Outcome:
        """Measures the module on its first input."""


def memory_metrics(finished: process.Finished, *, on_gpu: bool = False) -> dict[str, Metric]:
    """A CPU has one memory, which holds both the host's and the device's buffers."""
    if not (peaks := peak_memory(finished)):
        return {}
    if on_gpu:
        return measured(peak_memory=peaks.device, peak_host_memory=peaks.host)
    return measured(peak_memory=peaks.host + peaks.device)


def measure_if_correct(run: Run, outputs: Path, measure: Callable[[], Outcome]) -> Outcome:
    """`outputs` is a folder that has those of each case."""
    checked = Outcome(check=judge.judge(run.reference, outputs, run.input_count))
    if checked.failure:
        return checked
    outcome = measure()
    outcome.check = checked.check
    return outcome


def check_then_measure(device: Device, meter: Meter, run: Run) -> Outcome:
    device.probe()
    cases, outputs = zip(*invocations.for_cases(run, device.scratch), strict=True)
    sizes = {x: (run.reference / x.name).stat().st_size for files in outputs for x in files}
    tools = Runtime(run.module.run_module, run.module.benchmark_module)
    runtime, uploaded = invocations.upload(device, tools, cases, sizes)
    first = meter.adapt(runtime, uploaded[0])
    runtime.check_timing_flags(first)
    for number, each in enumerate(uploaded):
        case = dataclasses.replace(first, inputs=each.inputs), outputs[number]
        meter.watch(number, len(uploaded), functools.partial(runtime.infer, *case))

    def measure() -> Outcome:
        outcome = meter.measure(runtime, first, outputs[0])
        if run.dataset:
            answers = accuracy.run_dataset(device, runtime, first, run, meter.begin)
            accuracy.score(outcome, run.dataset, answers)
        return outcome

    return measure_if_correct(run, device.fetch([*sizes]), measure)


class _NoMeter(Meter):
    def __init__(self, adapt: Callable[[Runtime, Invocation], Invocation]) -> None:
        self._adapt = adapt

    def adapt(self, runtime: Runtime, invocation: Invocation) -> Invocation:
        return self._adapt(runtime, invocation)

    def measure(self, runtime: Runtime, checked: Invocation, outputs: Sequence[Path]) -> Outcome:
        return Outcome()


def check(
    device: Device,
    run: Run,
    adapt: Callable[[Runtime, Invocation], Invocation] = lambda _, invocation: invocation,
) -> Check:
    """The check alone. `adapt` is as in a Meter."""
    if isinstance(run.built, BuiltLibrary):
        library.infer_cases(device, run)
        return judge.judge(run.reference, device.scratch, run.input_count)
    checked = check_then_measure(device, _NoMeter(adapt), run.without_dataset()).check
    assert checked
    return checked
