"""Finds a device's GPUs through IREE's runtime, and chooses one."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import Interruption, UserError, listing, shorten
from iree_bench.contracts.hardware import FLAGS
from iree_bench.runtime import gpu_code
from iree_bench.runtime.programs import Launcher
from iree_bench.tables.backends import BY_GPU_DRIVER
from iree_bench.tables.gpus import max_shared_bytes, runs_on

_HEADING = re.compile(r"^# --device=(\S+)\n#   (.*)$", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Gpu:
    uri: str
    name: str
    driver: str
    is_software: bool = False
    architecture: str | None = None  # Such as sm_80 or gfx942.


def _architecture(fields: dict[str, str]) -> str | None:
    if amd := fields.get("gpu-arch-name"):
        return amd.partition(":")[0]
    capability = fields.get("gpu-compute-capability")
    return capability and f"sm_{capability.replace('.', '')}"


def parse(dump: str) -> list[Gpu]:
    """Reads the output of --dump_devices."""
    parts = _HEADING.split(dump)
    found = []
    for uri, title, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        fields = dict(re.findall(r"^(?:- )?([\w-]+): (.*)$", body, re.MULTILINE))
        if cuda := fields.get("driver-max-cuda-version"):
            driver = f"CUDA {cuda}"
        else:
            driver = f"{fields.get('driver', 'unknown')} {fields.get('driver_info', '')}".strip()
        name, is_software = fields.get("name") or title, fields.get("type") == "cpu"
        found.append(Gpu(uri, name, driver, is_software, _architecture(fields)))
    return found


def find(launch: Launcher, run_module: Path, driver: str) -> list[Gpu]:
    """Returns at least one GPU, or raises an error."""
    software = BY_GPU_DRIVER[driver].gpu_software
    remedy = f"Install {software} there, or take the device out of {FLAGS}devices."
    try:
        found = parse(launch([run_module, f"--dump_devices={driver}"], remedy=remedy).stdout)
    except process.ToolError as error:
        raise Interruption(f"There is no {driver} GPU. {error.cause}", remedy) from error
    if not found:
        raise Interruption(f"There is no {driver} GPU.", remedy)
    return found


def _misfits(architecture: str, vmfb: Path) -> Iterator[str]:
    if architecture.startswith("gfx"):
        if (targets := gpu_code.amd_architectures(vmfb)) and architecture not in targets:
            yield f"is compiled for {listing(sorted(targets))}"
        return
    for image in gpu_code.cuda_images(vmfb):
        if not runs_on(target := gpu_code.target_of(image.ptx), architecture):
            yield f"is compiled for {target}"
        needed, limit = max(image.dynamic_shared_bytes.values()), max_shared_bytes(architecture)
        if needed > limit:
            yield f"needs {needed:,} bytes of shared memory, where a block can have {limit:,}"


def misfit(gpu: Gpu, vmfb: Path) -> str | None:
    """Why the GPU can't load the module. The driver is the judge of one that we can't read."""
    with contextlib.suppress(UserError):
        for cause in _misfits(gpu.architecture, vmfb) if gpu.architecture else ():
            return f"The module doesn't fit {gpu.name}, which is {gpu.architecture}: it {cause}."
    return None


def choose(gpus: list[Gpu], wanted: str | None) -> Gpu:
    """Chooses by number, or by a part of the name or UUID. The default is the first real GPU."""
    if wanted is None:
        return min(gpus, key=lambda gpu: gpu.is_software)
    for number, gpu in enumerate(gpus):
        is_named = not wanted.isdecimal() and wanted.lower() in f"{gpu.name} {gpu.uri}".lower()
        if is_named or wanted == str(number):
            return gpu
    raise Interruption(
        f"No GPU is {shorten(wanted)!r}.",
        f"Give {FLAGS}gpu one of: {listing(f'{n} ({gpu.name})' for n, gpu in enumerate(gpus))}.",
    )
