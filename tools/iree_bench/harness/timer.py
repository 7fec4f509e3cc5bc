"""Takes short samples of a module's latency."""

import dataclasses
import math
from pathlib import Path

from iree_bench.contracts.benchmark import Run
from iree_bench.contracts.hardware import HardwareSettings
from iree_bench.devices.hardware import Hardware
from iree_bench.harness import invocations
from iree_bench.harness.setup import set_up
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

# Noise changes within a tenth of a second, so short samples cancel more of it than long ones.
_SAMPLE_NS = 15e6
_WARM_UP = "--benchmark_min_warmup_time=0.005"


@dataclasses.dataclass(frozen=True)
class Timer:
    runtime: Runtime
    invocation: Invocation
    hardware: HardwareSettings = dataclasses.field(default_factory=HardwareSettings)

    @classmethod
    def of(cls, run: Run) -> "Timer":
        """Times the run's module on its first input."""
        invocation, _ = invocations.for_cases(run, Path())[0]
        return cls(Runtime(run.run_module, run.benchmark_module), invocation, run.hardware)

    def on(self, device: Hardware) -> "Timer":
        """The same timer on the device, which is set up as it was for the check."""
        runtime, (uploaded,) = invocations.upload(device, self.runtime, [self.invocation])
        return Timer(runtime, set_up(device, runtime, uploaded)[0], self.hardware)

    def shortened(self, latency_ns: float) -> "Timer":
        """The same timer with short samples, unless its own flags say how long to run."""
        length = f"--benchmark_min_time={math.ceil(_SAMPLE_NS / latency_ns)}x"
        flags = [_WARM_UP, length, *self.invocation.flags]
        return Timer(self.runtime, dataclasses.replace(self.invocation, flags=flags), self.hardware)

    @property
    def has_one_thread(self) -> bool:
        return self.invocation.driver == "local-sync"

    def sample(self) -> int:
        return self.runtime.latency(self.invocation)
