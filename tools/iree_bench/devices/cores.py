"""Chooses the cores to pin to."""

import collections
from collections.abc import Sequence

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


def best_first(facts: Facts, cores: Sequence[int]) -> list[int]:
    """One hardware thread of each physical core comes before any second one, and fast before slow.

    Among equals, low numbers come last, as they take most interrupts.
    """
    speeds, turns = _speeds(facts), {}
    taken: collections.Counter[int] = collections.Counter()
    for core in sorted(cores, key=lambda core: (speeds[core], core), reverse=True):
        turns[core] = taken[facts.physical_core(core)]
        taken[facts.physical_core(core)] += 1
    return sorted(turns, key=turns.__getitem__)


def _of_class(facts: Facts, name: str) -> list[int]:
    speeds = _speeds(facts)
    limit = min(speeds.values()) * _SAME_CLASS
    if max(speeds.values()) <= limit:
        chosen = facts.cores if name == "big" else []
    else:
        chosen = [core for core in facts.cores if (speeds[core] > limit) == (name == "big")]
    return best_first(facts, chosen)


def describe(cores: Sequence[int]) -> str:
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
