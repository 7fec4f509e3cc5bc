"""Sums the instructions of workgroups."""

import collections
import dataclasses
import heapq
from collections.abc import Sequence


@dataclasses.dataclass(frozen=True)
class Workgroup:
    kernel: str
    dispatch_key: str  # Differs between two dispatches of a kernel that may overlap.
    number: int
    instructions: int


@dataclasses.dataclass(frozen=True)
class Counts:
    total: int
    by_kernel: dict[str, int] = dataclasses.field(default_factory=dict)
    critical_path: int | None = None

    def per_inference(self, loading: "Counts", repeats: int = 1) -> "Counts":
        """What is left of a whole run after the count of one that only loaded the module."""
        by_kernel = collections.Counter(self.by_kernel) - collections.Counter(loading.by_kernel)
        path = self.critical_path
        return Counts(
            (self.total - loading.total) // repeats,
            {
                kernel: count // repeats
                for kernel, count in sorted(by_kernel.items(), key=lambda item: (-item[1], item[0]))
            },
            None if path is None else (path - (loading.critical_path or 0)) // repeats,
        )


def critical_path(workgroups: Sequence[Workgroup], threads: int) -> int:
    """A model of the longest chain of instructions, whatever order the real scheduler chose.

    Dispatches run one after another, and each workgroup in turn goes to the least loaded thread.
    """
    seen: collections.Counter[tuple[str, str, int]] = collections.Counter()
    dispatches: dict[tuple[str, str, int], dict[int, int]] = collections.defaultdict(dict)
    for each in workgroups:
        # A workgroup that comes again belongs to the next dispatch with the same key.
        seen[identity := (each.kernel, each.dispatch_key, each.number)] += 1
        dispatches[each.kernel, each.dispatch_key, seen[identity]][each.number] = each.instructions
    path = 0
    for dispatch in dispatches.values():
        loads = [0] * threads
        for _, instructions in sorted(dispatch.items()):
            heapq.heapreplace(loads, loads[0] + instructions)
        path += max(loads)
    return path


def count(workgroups: Sequence[Workgroup], threads: int | None) -> Counts:
    by_kernel: collections.Counter[str] = collections.Counter()
    for each in workgroups:
        by_kernel[each.kernel] += each.instructions
    path = critical_path(workgroups, threads) if threads else None
    return Counts(by_kernel.total(), dict(by_kernel), path)
