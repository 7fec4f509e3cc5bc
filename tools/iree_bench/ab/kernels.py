"""Gives results a profile, so that a comparison can name the kernels and layers that changed."""

import collections
import functools
import statistics
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from iree_bench.ab import interleaving
from iree_bench.ab.interleaving import Side
from iree_bench.base import files
from iree_bench.base.errors import UserError, say
from iree_bench.bazel.client import Bazel, plan_label
from iree_bench.contracts.benchmark import Benchmark, locator
from iree_bench.devices import kinds
from iree_bench.harness.sampler import Sampler
from iree_bench.harness.timer import Timer
from iree_bench.results.schema import Kernel, Profile, Result

_ROUNDS = 15
_SECONDS = 10  # A slow model gets fewer rounds.


def _profile(rounds: Sequence[Mapping[str, int]]) -> Profile:
    times = collections.Counter(
        {name: round(statistics.median(each.get(name, 0) for each in rounds)) for name in rounds[0]}
    )
    return Profile("ns", [Kernel(name, [], cost) for name, cost in times.most_common()])


def _rounds(timers: Sequence[Timer]) -> list[list[dict[str, int]]]:
    """Each side's kernel times in each round."""
    taken: list[list[dict[str, int]]] = [[] for _ in timers]

    def sample(side: int) -> int:
        taken[side].append(timers[side].runtime.dispatch_times(timers[side].timed))
        if not taken[side][-1]:
            raise UserError("This runtime or its driver doesn't report them.", "")
        return sum(taken[side][-1].values())

    sampler, deadline = Sampler[int](shuffle=False), time.monotonic() + _SECONDS
    while not sampler.rounds or (sampler.rounds < _ROUNDS and time.monotonic() < deadline):
        samplers = {side: functools.partial(sample, side) for side in range(len(timers))}
        sampler.take_round(samplers, pin=all(timer.has_one_thread for timer in timers))
        for error in sampler.failures.values():
            raise error
    return taken


def time_in_turns(base: Side, new: Side, id_: str) -> None:
    """It does nothing for an emulated benchmark, which has its counts already."""
    if id_ not in base.timers or id_ not in new.timers:
        return
    timers = interleaving.short_timers(base, new, id_)
    try:
        with kinds.holding(timers[-1].hardware) as device:
            taken = _rounds([timer.on(device) for timer in timers])
    except UserError as error:
        say(f"{id_} has no kernel times. {error}")
        return
    for side, rounds in zip((base, new), taken, strict=True):
        side.results[id_].profile = _profile(rounds)


def requested(bazel: Bazel, targets: Iterable[str], part: str) -> Iterator[tuple[str, Path]]:
    """Builds the `layers` or the `kernels` of benchmarks' modules, and yields those that it got."""
    groups = f"--output_groups=iree_description,iree_{part}"
    _, built = bazel.build([*map(plan_label, targets)], groups, "--keep_going")
    locate = locator(bazel.execution_root())
    for file in built.files:
        if file.name.endswith(".plan.json"):
            plan = files.read_json(file, Benchmark, locate)
            path = getattr(plan.module, part)
            # Bazel lists a folder by its files, and an earlier build may have left either.
            if path and any(each == path or each.parent == path for each in built.files):
                yield plan.target, path


def find_layers(bazel: Bazel, targets: Iterable[str]) -> dict[str, dict[str, list[str]]]:
    """For each benchmark, each kernel's layers."""
    found = requested(bazel, targets, "layers")
    return {target: files.read_json(file, dict[str, list[str]]) for target, file in found}


def name_layers(bazel: Bazel, results: Iterable[Result]) -> None:
    profiled = {str(each.target): each for each in results if each.kernel_costs}
    for target, layers in find_layers(bazel, profiled).items() if profiled else ():
        profile = profiled[target].profile = profiled[target].kernel_costs
        for kernel in profile.kernels if profile else ():
            kernel.layers = layers.get(kernel.name, [])
