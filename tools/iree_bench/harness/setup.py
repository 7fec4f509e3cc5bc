"""Fits a benchmark to the hardware at hand: its cores, its governor and its GPU."""

import dataclasses
from pathlib import Path

from iree_bench.base.errors import Interruption, listing
from iree_bench.contracts.running import Run
from iree_bench.devices import governors, gpus
from iree_bench.devices.hardware import Hardware
from iree_bench.harness import workers
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime
from iree_bench.tables.architectures import features_of_target
from iree_bench.tables.backends import BY_GPU_DRIVER

_LEAVE_OUT = (
    "To leave this benchmark out of a suite, name one of its tags in --test_tag_filters=-TAG."
)


def cpu_features(run: Run) -> set[str]:
    """Those that its code may use."""
    target = run.hardware.cpu_target
    return features_of_target(target.read_text()) if target else set()


def _take_cores(device: Hardware, runtime: Runtime, invocation: Invocation) -> Invocation:
    device.pin(invocation.threads if invocation.driver != "local-sync" else 1)
    if invocation.threads and invocation.threads > len(device.cores):
        has = "is pinned to" if device.pinned else "has"
        raise Interruption(
            f"It needs {invocation.threads} cores, and {device.name} {has} {len(device.cores)}.",
            f"Lower threads, or give the iree_device more cores. {_LEAVE_OUT}",
        )
    return workers.place(device, runtime, invocation) if invocation.has_workers else invocation


def _find_gpu(device: Hardware, runtime: Runtime, driver: str, vmfb: Path) -> gpus.Gpu | None:
    """The GPU to run on, or None for a driver that uses the CPU."""
    if driver not in BY_GPU_DRIVER:
        return None
    found = gpus.find(runtime.launch, runtime.run_module, driver)
    family = device.settings.gpu_family or ""
    if not (fitting := [gpu for gpu in found if family.lower() in gpu.name.lower()]):
        names = listing(gpu.name for gpu in found)
        raise Interruption(
            f"It needs a GPU of the {family} family, and {device.name} has {names}.",
            f"Run the platform for that GPU. {_LEAVE_OUT}",
        )
    wanted = device.settings.given_gpu()
    able = [] if wanted else [gpu for gpu in fitting if not gpus.misfit(gpu, vmfb)]
    chosen = gpus.choose(able or fitting, wanted)
    if misfit := gpus.misfit(chosen, vmfb):
        raise Interruption(
            misfit, f'Use an iree_platform with gpu = "{chosen.architecture}". {_LEAVE_OUT}'
        )
    return chosen


def set_up(
    device: Hardware, vmfb: Path, runtime: Runtime, invocation: Invocation
) -> tuple[Invocation, gpus.Gpu | None]:
    """`vmfb` is on this machine. The runtime and the invocation are on the device already."""
    invocation = _take_cores(device, runtime, invocation)
    gpu = _find_gpu(device, runtime, invocation.driver, vmfb)
    if device.settings.governor:
        governors.switch(device, device.settings.governor)
    return dataclasses.replace(invocation, gpu=gpu.uri if gpu else None), gpu
