"""Checks a module on real hardware, then times it."""

import dataclasses
import functools
import time
from collections.abc import Callable, Iterator, Sequence, Set
from pathlib import Path

from msgspec.structs import asdict

from iree_bench.contracts.running import Run
from iree_bench.devices import facts, governors, kinds
from iree_bench.devices.conditions import Conditions, describe_machine
from iree_bench.devices.gpus import Gpu
from iree_bench.devices.hardware import Hardware
from iree_bench.harness import checking, generation, resident_memory, setup
from iree_bench.harness.outcome import Outcome
from iree_bench.harness.sampler import Sampler
from iree_bench.harness.workers import Workers
from iree_bench.results.measurements import Metric, measured
from iree_bench.results.schema import Machine, Peer
from iree_bench.run.peer import PeerTimer
from iree_bench.run.profiling import Profiler
from iree_bench.runtime.commands import LATENCY_SAMPLES, Invocation
from iree_bench.runtime.programs import Runtime
from iree_bench.tables.architectures import MIN_VECTOR_LENGTH, vector_length
from iree_bench.tables.metrics import LATENCY

_NO_MEMORY = "There is no peak memory, since the runtime's allocator reported none."
# Another round starts only with time for this many, since it may be slower than the last.
_ROUNDS_IN_HAND = 2


class TimedOutcome(Outcome):
    machine: Machine | None = None
    peer: Peer | None = None


@dataclasses.dataclass
class _Timer(checking.Meter):
    run: Run
    device: Hardware
    outputs: Path  # For a profile's files.
    deadline: float  # By time.monotonic(), when Bazel ends the test.
    peer_result: Peer | None = None
    conditions: Conditions = dataclasses.field(default_factory=Conditions)
    gpu: Gpu | None = None
    workers: Workers | None = None

    def adapt(self, runtime: Runtime, invocation: Invocation) -> Invocation:
        invocation, self.gpu = setup.set_up(self.device, self.run.module.vmfb, runtime, invocation)
        if invocation.has_workers:
            self.workers = Workers.of(runtime, invocation)
        return invocation

    def _threads(self, timed: Invocation) -> int:
        if not self.workers:
            return 1
        physical_cores = self.device.facts.count_physical(self.device.cores)
        return self.workers.count or timed.threads or physical_cores

    def machine(self) -> Machine:
        machine = describe_machine(self.device, self.gpu, self.conditions)
        if self.workers and not self.workers.stay_on(self.device.pinned):
            machine.pinned_cores = []
        return machine

    def _take_samples(self, timers: dict[str, Callable[[], int]], peer: PeerTimer) -> Sampler[str]:
        sampler = Sampler[str](shuffle=False)
        while sampler.rounds < LATENCY_SAMPLES:
            started = time.monotonic()
            sampler.take_round(timers)
            for name in sampler.failures.keys() - {"peer"}:
                raise sampler.failures[name]
            if "peer" in sampler.failures:
                peer.give_up(sampler.failures["peer"])
            reading = facts.Facts.parse(self.device.shell(facts.READINGS))
            self.conditions.add(reading, self.device.cores)
            now = time.monotonic()
            if sampler.rounds and now + _ROUNDS_IN_HAND * (now - started) > self.deadline:
                break
        return sampler

    def _warnings(self, timed: Invocation, sample_count: int) -> Iterator[str]:
        if sample_count < LATENCY_SAMPLES:
            yield (
                f"Only {sample_count} of {LATENCY_SAMPLES} samples fitted in the test's timeout."
                " Raise the timeout if the latency is to be compared."
            )
        if self.gpu and self.gpu.is_software:
            yield f"{self.gpu.name} is a software device, so this isn't the time of a real GPU."
        if self.workers:
            yield from self.workers.warnings(self.device.pinned)
        wanted, found = self.device.settings.governor, governors.in_use(self.device)
        if wanted and found != [wanted]:
            why = "Setting it takes root" if found else "The kernel doesn't offer one"
            yield f"The governor isn't {wanted}. {why} on {self.device.name}."
        spare = len(self.device.facts.online_cores) - self._threads(timed)
        yield from self.conditions.warnings(spare)

    def measure(self, runtime: Runtime, checked: Invocation, outputs: Sequence[Path]) -> Outcome:
        # This comes first, so that the samples may take all the time that is left.
        counted = checked.counting_memory()
        if not counted.shows_all_memory:
            counted = dataclasses.replace(counted, driver="local-sync")
        memory = checking.memory_metrics(runtime.infer(counted, outputs), on_gpu=bool(self.gpu))
        resident = measured(peak_rss=resident_memory.peak_rss(self.device, runtime, checked))

        run, peer = self.run, PeerTimer(self.run, self.device, self._threads(checked))
        timed = generation.timed(checked, run.work)
        timers: dict[str, Callable[[], int]] = {
            name: functools.partial(runtime.latency, each) for name, each in timed.items()
        }
        if run.hardware.peer:
            peer.check()
        if run.hardware.peer and not peer.warning:
            timers["peer"] = lambda: peer.sample(checked)
        samples = self._take_samples(timers, peer).samples
        self.peer_result = peer.result(samples["peer"]) if run.hardware.peer else None

        warnings = [*self._warnings(checked, len(samples[LATENCY])), *filter(None, [peer.warning])]
        if not resident:
            warnings.append(
                f"There is no peak_rss, since /proc on {self.device.name} didn't tell it."
            )
        times, gaps = Profiler(run.hardware, self.outputs).profile(
            self.device, runtime, timed[LATENCY]
        )
        metrics = {name: Metric("ns", samples[name]) for name in timed} | memory | resident
        note = None if memory else _NO_MEMORY
        return Outcome(metrics=metrics, dispatch_times=times, note=note, warnings=warnings + gaps)


def _doubts(cpu_features: Set[str]) -> list[str]:
    """Possible causes of a failed check that the device's probe can't see."""
    if (length := vector_length(cpu_features)) <= MIN_VECTOR_LENGTH:
        return []
    return [
        f"The platform assumes a VLEN of {length}, which Linux doesn't report. A CPU with less"
        " gives wrong numbers. Declare an iree_platform with the device's own +zvl feature."
    ]


def measure(run: Run, outputs: Path, deadline: float) -> TimedOutcome:
    with kinds.holding(run.hardware.settings, cpu_features := setup.cpu_features(run)) as device:
        timer = _Timer(run, device, outputs, deadline)
        outcome = checking.check_then_measure(device, timer, run)
    if outcome.failure:
        outcome.warnings = _doubts(cpu_features)
    return TimedOutcome(**asdict(outcome), machine=timer.machine(), peer=timer.peer_result)
