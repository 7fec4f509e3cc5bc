"""Reads and sets the frequency governors of a benchmark's cores."""

import shlex

from iree_bench.base.errors import Interruption, listing
from iree_bench.devices.facts import Facts, core_file
from iree_bench.devices.hardware import Hardware

_GOVERNOR = "cpufreq/scaling_governor"


def _by_file(device: Hardware, name: str) -> dict[str, str]:
    files = (core_file(core, name) for core in device.cores)
    return {file: value for file in files if (value := device.facts.first(file))}


def in_use(device: Hardware) -> list[str]:
    return sorted({*_by_file(device, _GOVERNOR).values()})


def switch(device: Hardware, wanted: str) -> None:
    """Sets the governor where that is permitted. The device's clean-up restores the old one."""
    for known in _by_file(device, "cpufreq/scaling_available_governors").values():
        if wanted not in known.split():
            raise Interruption(
                f"There is no {wanted} governor on {device.name}.",
                f"Give the iree_device one of: {listing(known.split())}.",
            )
    before = {file: old for file, old in _by_file(device, _GOVERNOR).items() if old != wanted}
    if not before:
        return
    records = shlex.join(f"{old} {file}" for file, old in before.items())
    script = [
        f"printf '%s\\n' {records} >>governors || exit",
        *(f"echo {shlex.quote(wanted)} >{file}" for file in before),
        shlex.join(["grep", "-H", ".", *before]),
    ]
    device.facts = Facts(device.facts.values | Facts.parse(device.shell("\n".join(script))).values)
