"""Finds a device's GPUs through IREE's runtime, and chooses one."""

import dataclasses
import re
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import Interruption, listing, shorten
from iree_bench.contracts.hardware import FLAGS
from iree_bench.runtime.programs import Launcher
from iree_bench.tables.backends import BY_GPU_DRIVER

_HEADING = re.compile(r"^# --device=(\S+)\n#   (.*)$", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Gpu:
    uri: str
    name: str
    driver: str
    is_software: bool = False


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
        found.append(Gpu(uri, fields.get("name") or title, driver, fields.get("type") == "cpu"))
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
