"""Takes short samples of a module's latency."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Iterator
from pathlib import Path

from iree_bench.devices.hardware import Hardware
from iree_bench.devices.settings import Settings
from iree_bench.run.commands import Invocation
from iree_bench.run.placing import place
from iree_bench.run.runtime import Runtime
from iree_bench.run.setting_up import set_up

# Noise changes within a tenth of a second, so short samples cancel more of it than long ones.
_SAMPLE_NS = 15e6
_WARM_UP = "--benchmark_min_warmup_time=0.005"
_PROCESSOR_FIELD = 36  # Of /proc/self/stat, after the name.


@dataclasses.dataclass(frozen=True)
class Timer:
    runtime: Runtime
    invocation: Invocation
    hardware: Settings = dataclasses.field(default_factory=Settings)

    def on(self, device: Hardware) -> "Timer":
        """Set up as it was when it was checked."""
        runtime, (placed,) = place(device, self.runtime, [self.invocation])
        return Timer(runtime, set_up(device, runtime, placed)[0], self.hardware)

    def shortened(self, latency_ns: float) -> "Timer":
        """Unless its own flags say how long to run."""
        length = f"--benchmark_min_time={math.ceil(_SAMPLE_NS / latency_ns)}x"
        flags = [_WARM_UP, length, *self.invocation.flags]
        return Timer(self.runtime, dataclasses.replace(self.invocation, flags=flags), self.hardware)

    @property
    def has_one_thread(self) -> bool:
        return self.invocation.driver == "local-sync"

    def sample(self) -> int:
        return self.runtime.latency(self.invocation)


@contextlib.contextmanager
def staying_on_this_core() -> Iterator[None]:
    """Cores differ in speed from moment to moment. The scheduler has given us the idlest."""
    allowed = os.sched_getaffinity(0)
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    os.sched_setaffinity(0, {int(fields[_PROCESSOR_FIELD])} & allowed or allowed)
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
