"""Takes short samples of a module's latency."""

import dataclasses
import math
from pathlib import Path

from iree_bench.contracts.hardware import HardwareSettings
from iree_bench.contracts.running import Run
from iree_bench.contracts.workload import Inference, Workload
from iree_bench.devices.hardware import Hardware
from iree_bench.harness import generation, invocations
from iree_bench.harness.setup import set_up
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime
from iree_bench.tables.metrics import LATENCY

# Noise changes within a tenth of a second, so short samples cancel more of it than long ones.
_SAMPLE_NS = 15e6
_WARM_UP = "--benchmark_min_warmup_time=0.005"


@dataclasses.dataclass(frozen=True)
class Timer:
    runtime: Runtime
    invocation: Invocation
    hardware: HardwareSettings = dataclasses.field(default_factory=HardwareSettings)
    work: Workload = dataclasses.field(default_factory=Inference)
    metric: str = LATENCY

    @classmethod
    def of(cls, run: Run) -> "Timer":
        """Times the run's module on its first input."""
        invocation, _ = invocations.for_cases(run, Path())[0]
        runtime = Runtime(run.module.run_module, run.module.benchmark_module)
        return cls(runtime, invocation, run.hardware.settings, run.work)

    @property
    def timed(self) -> Invocation:
        return generation.timed(self.invocation, self.work)[self.metric]

    def on(self, device: Hardware) -> "Timer":
        """The same timer on the device, which is set up as it was for the check."""
        runtime, (uploaded,) = invocations.upload(device, self.runtime, [self.invocation])
        invocation, _ = set_up(device, self.invocation.vmfb, runtime, uploaded)
        return dataclasses.replace(self, runtime=runtime, invocation=invocation)

    def shortened(self, latency_ns: float) -> "Timer":
        """The same timer with short samples, unless its own flags say how long to run."""
        calls = math.ceil(_SAMPLE_NS / latency_ns / self.timed.inferences)
        length = f"--benchmark_min_time={calls}x"
        flags = [_WARM_UP, length, *self.invocation.flags]
        return dataclasses.replace(
            self, invocation=dataclasses.replace(self.invocation, flags=flags)
        )

    @property
    def has_one_thread(self) -> bool:
        return self.invocation.driver == "local-sync"

    def sample(self) -> int:
        return self.runtime.latency(self.timed)
