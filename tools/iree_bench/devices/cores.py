"""Chooses the cores to pin to."""

from iree_bench.base.errors import Interruption
from iree_bench.contracts.hardware import Cores
from iree_bench.devices.facts import Facts, core_file

# Cores of one design differ by a few percent in their top frequency.
_SAME_CLASS = 1.1


def _speeds(facts: Facts) -> dict[int, int]:
    for name in ("cpu_capacity", "cpufreq/cpuinfo_max_freq"):
        speeds = {core: facts.number(core_file(core, name)) or 0 for core in facts.online_cores}
        if speeds and all(speeds.values()):
            return speeds
    return dict.fromkeys(facts.cores, 1)


def _of_class(facts: Facts, name: str) -> list[int]:
    """The class's cores, fastest first. Low numbers come last, as they take most interrupts."""
    speeds = _speeds(facts)
    limit = min(speeds.values()) * _SAME_CLASS
    if max(speeds.values()) <= limit:
        chosen = facts.cores if name == "big" else []
    else:
        chosen = [core for core in facts.cores if (speeds[core] > limit) == (name == "big")]
    return sorted(chosen, key=lambda core: (speeds[core], core), reverse=True)


def describe(cores: list[int]) -> str:
    return ", ".join(map(str, cores))


def choose(facts: Facts, wanted: Cores, threads: int | None) -> list[int]:
    """Takes every core of a list or, from a class of cores, one for each thread."""
    remedy = f"Give the iree_device some of its cores: {describe(facts.cores)}."
    if isinstance(wanted, str):
        if not (cores := _of_class(facts, wanted)):
            raise Interruption(f"The device has no {wanted} cores.", remedy)
        return sorted(cores[:threads])
    if missing := [core for core in wanted if core not in facts.cores]:
        raise Interruption(f"The device has no usable core {describe(missing)}.", remedy)
    return sorted(set(wanted))
