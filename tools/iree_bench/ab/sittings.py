"""Holds each device while the duels on it are played."""

import collections
import time
from collections.abc import Callable, Sequence

from iree_bench.ab import sampling
from iree_bench.ab.sampling import Duel
from iree_bench.devices import kinds
from iree_bench.devices.settings import Settings
from iree_bench.errors import UserError
from iree_bench.run.setting_up import Skip

_NEW = 1


def _shares_device(settings: Settings) -> bool:
    """Otherwise it sits alone: its cores are its own, and a lost connection fails no other."""
    return settings.kind == "host" and not (settings.cores or settings.governor)


def _sit(duels: Sequence[Duel], seconds: float, on_end: Callable[[Duel], None], tests: int) -> None:
    try:
        with kinds.holding(duels[0].timers[_NEW].hardware) as device:
            for duel in duels:
                duel.timers = duel.timers[0].on(device), duel.timers[1].on(device)
            sampling.run(duels, seconds, on_end, tests)
    except (UserError, Skip) as error:
        for duel in duels:
            duel.failure = _NEW, str(error)


def run(duels: Sequence[Duel], seconds: float, on_end: Callable[[Duel], None]) -> None:
    """Like sampling.run. Both sides run on the new side's device."""
    sittings = collections.defaultdict(list)
    for duel in duels:
        settings = duel.timers[_NEW].hardware
        sittings[settings, _shares_device(settings) or duel.id].append(duel)
    deadline, waiting = time.monotonic() + seconds, len(duels)
    for sitting in sittings.values():
        share = (deadline - time.monotonic()) * len(sitting) / waiting
        _sit(sitting, share, on_end, len(duels))
        waiting -= len(sitting)
