"""Places local-task's workers, and asks the runtime where they are.

Each worker sets its own affinity, so it inherits none. Under --task_topology_group_count it takes
every core of the machine, and only --task_topology_cpu_ids keeps it to one.
"""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from iree_bench.base import process
from iree_bench.base.errors import listing
from iree_bench.devices import cores
from iree_bench.devices.hardware import Hardware
from iree_bench.runtime.commands import TOPOLOGY_PREFIX, Invocation, cpu_ids_flag
from iree_bench.runtime.programs import Runtime

_AFFINITY = re.compile(r"^# +affinity: (?:.* id=([0-9]+), smt=([0-9]+))?", re.MULTILINE)
_MAX_BY_DEFAULT = 64  # IREE's own limit.

Affinity = set[int]  # A worker's cores. It is empty if the worker may run anywhere.


def parse(dump: str) -> list[Affinity]:
    """Reads the output of --dump_task_topologies. With `smt`, a worker takes the next core too."""
    return [
        {int(core), int(core) + int(smt)} if core else set()
        for core, smt in _AFFINITY.findall(dump)
    ]


def _ask(runtime: Runtime, command: process.Command) -> list[Affinity]:
    remedy = "Check the benchmark's flags. `bench explain` prints the commands."
    return parse(runtime.launch([*command, "--dump_task_topologies"], remedy=remedy).stdout)


def _cpu_ids(device: Hardware, runtime: Runtime, wanted: Sequence[int]) -> list[int]:
    """The runtime's numbers for these cores, or none if it can't pin a worker.

    A runtime that is built with the cpuinfo library numbers the cores in that library's order.
    """
    one_each = [cpu_ids_flag([id_]) for id_ in range(len(device.facts.online_cores))]
    found = _ask(runtime, [runtime.run_module, *one_each])
    ids = {min(affinity): id_ for id_, affinity in enumerate(found) if affinity}
    return [ids.get(core, core) for core in wanted] if ids else []


def _topology_flags(invocation: Invocation) -> list[str]:
    return [flag for flag in invocation.flags if flag.startswith(TOPOLOGY_PREFIX)]


def place(device: Hardware, runtime: Runtime, invocation: Invocation) -> Invocation:
    """Keeps the workers on the benchmark's cores, unless its own flags say where they go."""
    if invocation.threads:
        if not device.pinned and device.cores == device.facts.online_cores:
            return invocation
    elif not device.pinned or _topology_flags(invocation):
        return invocation
    count = invocation.threads or min(device.facts.count_physical(device.cores), _MAX_BY_DEFAULT)
    wanted = sorted(cores.best_first(device.facts, device.cores)[:count])
    return dataclasses.replace(invocation, threads=count, cpu_ids=_cpu_ids(device, runtime, wanted))


@dataclasses.dataclass(frozen=True)
class Workers:
    """The workers of an invocation, as the runtime itself describes them."""

    invocation: Invocation
    affinities: Sequence[Affinity]  # Empty if the runtime doesn't say.

    @classmethod
    def of(cls, runtime: Runtime, invocation: Invocation) -> "Workers":
        return cls(invocation, _ask(runtime, invocation.run_command(runtime.run_module, [])))

    @property
    def count(self) -> int | None:
        return len(self.affinities) or None

    def stay_on(self, pinned: Sequence[int]) -> bool:
        return bool(self.affinities) and all(each and each <= {*pinned} for each in self.affinities)

    def warnings(self, pinned: Sequence[int]) -> Iterator[str]:
        threads = self.invocation.threads
        if pinned and not self.stay_on(pinned):
            yield (
                f"It isn't pinned: this runtime doesn't keep its workers on the cores"
                f" {cores.describe(pinned)}."
            )
        if threads and self.count not in (None, threads):
            yield f"The runtime's number of workers is {self.count}, not {threads}."
        if threads and (ignored := _topology_flags(self.invocation)):
            yield f"With threads, the runtime ignores {listing(ignored)}. Remove one or the other."
