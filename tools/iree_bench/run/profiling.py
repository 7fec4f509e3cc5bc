"""Keeps each dispatch's time, and a Tracy capture. Neither comes from a timed run."""

import concurrent.futures
import dataclasses
import time
from pathlib import Path

from iree_bench.base import files, process
from iree_bench.base.errors import Interruption
from iree_bench.contracts.running import OnHardware
from iree_bench.devices.hardware import LOOPBACK, Hardware, free_port
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

_TRACED_RUNS = ["--benchmark_min_warmup_time=0", "--benchmark_min_time=3x"]
_TRACY_SETTINGS = ["NO_EXIT", "NO_INVARIANT_CHECK", "ONLY_IPV4", "ONLY_LOCALHOST"]
_CONNECTING_SECONDS = 60
_CANT_LOAD = 127  # The exit code of a program that lacks a library.
_REMEDY = "Give a Tracy build of the same release as iree-tracy-capture, or run without --trace."


@dataclasses.dataclass(frozen=True)
class Profiler:
    place: OnHardware
    folder: Path  # For its files.

    def _capture(self, port: int, traced: concurrent.futures.Future[process.Finished]) -> None:
        def watch() -> None:
            if traced.done():
                traced.result()

        deadline = time.monotonic() + _CONNECTING_SECONDS
        with files.replacing(self.folder / "profile.tracy") as partial:
            command = [
                str(self.place.tracy_capture),
                "-a",
                LOOPBACK,
                f"-p{port}",
                "-o",
                str(partial),
            ]
            # A forwarded port accepts a connection, and drops it, until the runtime listens.
            while not partial.exists():
                if traced.done() or time.monotonic() > deadline:
                    watch()
                    raise Interruption("iree-tracy-capture got no trace.", _REMEDY)
                try:
                    process.run(command, remedy=_REMEDY, watch=watch)
                except process.ToolError as error:
                    if error.status == _CANT_LOAD:
                        raise
                time.sleep(0.1)
            traced.result()

    def _trace(self, device: Hardware, invocation: Invocation) -> None:
        if not (tool := self.place.tracy_benchmark_module):
            raise Interruption(
                "There is no Tracy capture, since the runtime has no build with Tracy.",
                "Give the runtime a tracy_benchmark_module, or run without --trace.",
            )
        brief = dataclasses.replace(invocation, flags=[*invocation.flags, *_TRACED_RUNS])
        command = brief.benchmark_command(*device.put([tool]))
        port = free_port()  # On another machine, only likely to be.
        settings = {f"TRACY_{name}": "1" for name in _TRACY_SETTINGS} | {"TRACY_PORT": str(port)}
        # Not waited for: if the capture fails, giving the device back ends the run.
        pool = concurrent.futures.ThreadPoolExecutor(1)
        with device.forwarding(port) as near:
            traced = pool.submit(device.run, command, remedy=_REMEDY, environment=settings)
            pool.shutdown(wait=False)
            self._capture(near, traced)

    def profile(
        self, device: Hardware, runtime: Runtime, invocation: Invocation
    ) -> tuple[dict[str, int], list[str]]:
        """Does what the run asks for. Returns each kernel's ns, and any warnings."""
        warnings = []
        if times := runtime.dispatch_times(invocation) if self.place.profile else {}:
            files.write_json(self.folder / "dispatch_times.json", times)
        elif self.place.profile:
            warnings.append(
                f"There are no dispatch times: this runtime's {invocation.driver} gives none."
            )
        if self.place.trace:
            self._trace(device, invocation)
        return times, warnings
