"""Checks a module on real hardware, then times it."""

import dataclasses
from collections.abc import Iterator, Sequence, Set
from pathlib import Path

from iree_bench.devices import facts, governors, kinds
from iree_bench.devices.conditions import Conditions
from iree_bench.devices.gpus import Gpu
from iree_bench.devices.hardware import Hardware
from iree_bench.emulator import isa
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Machine
from iree_bench.run import checking, machine, setting_up
from iree_bench.run.commands import LATENCY_SAMPLES, Invocation
from iree_bench.run.outcome import Outcome
from iree_bench.run.peer import PeerTimer
from iree_bench.run.plan import Plan
from iree_bench.run.profiling import Profiler
from iree_bench.run.runtime import Runtime, memory_metrics

_LEAST_VECTOR_LENGTH = 128


@dataclasses.dataclass
class _Timer(checking.Meter):
    device: Hardware
    profiler: Profiler | None
    peer: PeerTimer | None
    conditions: Conditions = dataclasses.field(default_factory=Conditions)
    gpu: Gpu | None = None

    def adapt(self, runtime: Runtime, invocation: Invocation) -> Invocation:
        invocation, self.gpu = setting_up.set_up(self.device, runtime, invocation)
        return invocation

    def _threads(self, timed: Invocation) -> int:
        return (timed.threads or len(self.device.cores)) if timed.driver == "local-task" else 1

    def _sample(self, runtime: Runtime, timed: Invocation, *, is_peer_first: bool) -> int:
        if self.peer and is_peer_first:
            self.peer.sample(timed)
        sample = runtime.latency(timed)
        if self.peer and not is_peer_first:
            self.peer.sample(timed)
        return sample

    def _warnings(self, timed: Invocation) -> Iterator[str]:
        if self.gpu and self.gpu.is_software:
            yield f"{self.gpu.name} is a software device, so its time is no GPU's."
        wanted, found = self.device.settings.governor, governors.in_use(self.device)
        if wanted and found != [wanted]:
            why = "Setting it takes root" if found else "The kernel doesn't offer one"
            yield f"The governor isn't {wanted}. {why} on {self.device.name}."
        spare = len(self.device.facts.online_cores) - self._threads(timed)
        yield from self.conditions.warnings(spare)
        if self.peer and self.peer.warning:
            yield self.peer.warning

    def measure(self, runtime: Runtime, checked: Invocation, outputs: Sequence[Path]) -> Outcome:
        samples: list[int | float] = []
        if self.peer:
            self.peer.check(self.device, self._threads(checked))
        for number in range(LATENCY_SAMPLES):
            samples.append(self._sample(runtime, checked, is_peer_first=number % 2 == 1))
            reading = facts.Facts.parse(self.device.shell(facts.READINGS))
            self.conditions.add(reading, self.device.cores)
        counted = checked.counting_memory()
        if not counted.shows_all_memory:
            counted = dataclasses.replace(counted, driver="local-sync")
        memory = memory_metrics(runtime.infer(counted, outputs))
        warnings = [*self._warnings(checked)]
        if self.profiler:
            warnings += self.profiler.profile(self.device, runtime, checked)
        return Outcome(metrics={"latency": Metric("ns", samples), **memory}, warnings=warnings)


def _doubts(cpu_features: Set[str]) -> list[str]:
    """Of what the probe couldn't see, for a check that has failed."""
    if (length := isa.vector_length(cpu_features)) <= _LEAST_VECTOR_LENGTH:
        return []
    return [
        f"The platform assumes a VLEN of {length}, which Linux doesn't report. A CPU with less"
        " gives wrong numbers. Declare an iree_platform with the device's own +zvl feature."
    ]


def measure(
    plan: Plan,
    runtime: Runtime,
    invocation: Invocation,
    reference: Path,
    cpu_features: Set[str],
    profiler: Profiler | None,
    peer: PeerTimer | None,
) -> tuple[Outcome, Machine]:
    with kinds.holding(plan.hardware, cpu_features) as device:
        timer = _Timer(device, profiler, peer)
        outcome = checking.check_then_measure(
            device, timer, runtime, invocation, reference, plan.input_count
        )
    if outcome.failure:
        outcome.warnings = _doubts(cpu_features)
    return outcome, machine.describe(device, timer.gpu, timer.conditions)
