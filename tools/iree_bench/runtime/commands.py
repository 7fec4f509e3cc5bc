"""The command lines of IREE's run tools. Both the benchmark and `bench explain` use these."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

# Processes for one benchmark. A comparison needs nine.
LATENCY_SAMPLES = 10

TOPOLOGY_PREFIX = "--task_topology_"

_TIMING_PREFIX = "--benchmark_"
_TIMING_DEFAULTS = ["--benchmark_min_warmup_time=0.05", "--benchmark_min_time=0.2s"]


def cpu_ids_flag(cpu_ids: Sequence[int]) -> str:
    return f"{TOPOLOGY_PREFIX}cpu_ids={','.join(map(str, cpu_ids))}"


@dataclasses.dataclass(frozen=True)
class Invocation:
    """One inference of a module."""

    vmfb: Path
    function: str
    inputs: Sequence[str] = ()  # As --input takes them.
    driver: str = "local-sync"
    threads: int | None = None
    flags: Sequence[str] = ()
    dispatch_repeats: str | None = None
    # As an application would. Without it, a loop of inferences mostly measures page faults.
    reuse_buffers: bool = True
    gpu: str | None = None  # As --device takes it. Otherwise the driver's default.
    cpu_ids: Sequence[int] = ()  # A core for each of the threads. Otherwise they aren't pinned.
    parameters: Sequence[tuple[str, Path]] = ()  # Each archive, after its scope.
    caller: Path | None = None  # A second module, which then has `function`.
    inferences: int = 1  # How many the function makes.

    @property
    def timing_flags(self) -> list[str]:
        return [flag for flag in self.flags if flag.startswith(_TIMING_PREFIX)]

    def _timing(self, name: str) -> str:
        """The last such flag counts."""
        flags = (flag.partition("=") for flag in [*_TIMING_DEFAULTS, *self.timing_flags])
        return {key: value for key, _, value in flags}[_TIMING_PREFIX + name]

    @property
    def warm_up(self) -> str:
        return self._timing("min_warmup_time")

    @property
    def sample_length(self) -> str:
        return self._timing("min_time")

    @property
    def has_workers(self) -> bool:
        return self.driver == "local-task"

    @property
    def shows_all_memory(self) -> bool:
        """local-task takes transient buffers from a pool that the allocator's statistics miss."""
        return self.driver != "local-task"

    def counting_memory(self, *, map_module: bool = True) -> "Invocation":
        # Mapped, constants are used in place. In the heap, that depends on malloc's alignment.
        mapping = ["--module_mode=mmap"] if map_module else []
        flags = [*self.flags, *mapping, "--print_statistics=true"]
        return dataclasses.replace(self, flags=flags, reuse_buffers=False)

    def _topology(self) -> list[str]:
        if self.cpu_ids:
            return [cpu_ids_flag(self.cpu_ids)]
        return [f"{TOPOLOGY_PREFIX}group_count={self.threads}"] if self.threads else []

    def _shared_arguments(self) -> list[str]:
        # IREE 3.14's Vulkan driver can't allocate a transient buffer through that allocator.
        is_caching = self.reuse_buffers and self.driver != "vulkan"
        return [
            f"--module={self.vmfb}",
            *([f"--module={self.caller}"] if self.caller else []),
            *(f"--parameters={scope}={archive}" for scope, archive in self.parameters),
            f"--function={self.function}",
            f"--device={self.gpu or self.driver}",
            *self._topology(),
            *(["--device_allocator=caching"] if is_caching else []),
            *(f"--input={value}" for value in self.inputs),
            *(flag for flag in self.flags if flag not in self.timing_flags),
        ]

    def run_command(self, run_module: Path, outputs: Sequence[Path]) -> list[str]:
        """Outputs that share a file follow each other in it."""
        writes = [f"--output={'@+'[x in outputs[:at]]}{x}" for at, x in enumerate(outputs)]
        return [str(run_module), *self._shared_arguments(), *writes]

    def benchmark_command(self, benchmark_module: Path) -> list[str]:
        return [
            str(benchmark_module),
            *self._shared_arguments(),
            # Unless this is the compile's repeat count, the time is off by that factor.
            *([f"--batch_size={self.dispatch_repeats}"] if self.dispatch_repeats else []),
            "--benchmark_format=json",
            *_TIMING_DEFAULTS,
            *self.timing_flags,
        ]
