"""A device's load, frequency and temperature between samples, and what they say of the samples."""

import dataclasses
import statistics
from collections.abc import Iterator, Sequence
from typing import TypeVar

from iree_bench.devices import facts, governors
from iree_bench.devices.facts import Facts
from iree_bench.devices.gpus import Gpu
from iree_bench.devices.hardware import Hardware
from iree_bench.results.schema import Machine

_HOT_CELSIUS = 80
_UNSTEADY = 1.1
# Some zones hold a threshold or a voltage, and not a temperature.
_PLAUSIBLE_MILLIDEGREES = range(1000, 125_000)


@dataclasses.dataclass
class Conditions:
    megahertz: list[int] = dataclasses.field(default_factory=list)  # Of the fastest core.
    celsius: list[float] = dataclasses.field(default_factory=list)  # Of the hottest sensor.
    other_tasks: list[int] = dataclasses.field(default_factory=list)

    def add(self, reading: Facts, cores: Sequence[int]) -> None:
        """What facts.READINGS prints, and the benchmark's cores."""
        files = (facts.core_file(core, "cpufreq/scaling_cur_freq") for core in cores)
        if kilohertz := max((reading.number(file) or 0 for file in files), default=0):
            self.megahertz.append(round(kilohertz / 1000))
        zones = reading.numbers_under("/sys/class/thermal/")
        if heat := max((each for each in zones if each in _PLAUSIBLE_MILLIDEGREES), default=0):
            self.celsius.append(round(heat / 1000, 1))
        if reading.other_running_tasks is not None:
            self.other_tasks.append(reading.other_running_tasks)

    def warnings(self, spare_cores: int) -> Iterator[str]:
        """The load average would tell of the build just before, so this counts running tasks."""
        if self.other_tasks and statistics.median_low(self.other_tasks) > spare_cores:
            yield "Other programs competed for the cores. Stop them, and run again."
        if self.megahertz and max(self.megahertz) > min(self.megahertz) * _UNSTEADY:
            yield (
                f"The CPU's frequency moved between {min(self.megahertz)} and {max(self.megahertz)}"
                ' MHz. Give the iree_device governor = "performance", and keep it cool.'
            )
        if self.celsius and max(self.celsius) >= _HOT_CELSIUS:
            yield (
                f"The device reached {max(self.celsius):g} °C, and may have slowed itself down."
                " Let it cool, and run again."
            )


_Reading = TypeVar("_Reading", int, float)


def _span(readings: Sequence[_Reading]) -> tuple[_Reading, _Reading] | None:
    return (min(readings), max(readings)) if readings else None


def describe_machine(device: Hardware, gpu: Gpu | None, conditions: Conditions) -> Machine:
    found = device.facts
    machine = Machine(
        cpu=found.cpu,
        cores=len(found.cores),
        os=found.first("os"),
        load=found.load,
        pinned_cores=device.pinned,
        governor=", ".join(governors.in_use(device)) or None,
        megahertz=_span(conditions.megahertz),
        celsius=_span(conditions.celsius),
    )
    if gpu:
        # CUDA tells IREE only the version of its interface.
        kernel_module = found.first("/sys/module/nvidia/version") if "CUDA" in gpu.driver else ""
        machine.gpu, machine.software_gpu = gpu.name, gpu.is_software
        machine.gpu_driver = ", ".join(filter(None, [kernel_module, gpu.driver]))
    return machine
