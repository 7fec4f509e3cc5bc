"""Describes the machine that measures."""

from collections.abc import Sequence
from typing import TypeVar

from iree_bench.devices import governors
from iree_bench.devices.conditions import Conditions
from iree_bench.devices.gpus import Gpu
from iree_bench.devices.hardware import Hardware
from iree_bench.results.schema import Machine

_Reading = TypeVar("_Reading", int, float)


def _span(readings: Sequence[_Reading]) -> tuple[_Reading, _Reading] | None:
    return (min(readings), max(readings)) if readings else None


def describe(device: Hardware, gpu: Gpu | None, conditions: Conditions) -> Machine:
    facts = device.facts
    machine = Machine(
        cpu=facts.cpu,
        cores=len(facts.cores),
        os=facts.first("os"),
        load=facts.load,
        pinned_cores=device.pinned,
        governor=", ".join(governors.in_use(device)) or None,
        megahertz=_span(conditions.megahertz),
        celsius=_span(conditions.celsius),
    )
    if gpu:
        # CUDA tells IREE only the version of its interface.
        kernel_module = facts.first("/sys/module/nvidia/version") if "CUDA" in gpu.driver else ""
        machine.gpu, machine.software_gpu = gpu.name, gpu.is_software
        machine.gpu_driver = ", ".join(filter(None, [kernel_module, gpu.driver]))
    return machine
