"""Measures how often the verdicts are wrong, and exits with 1 if a goal is missed."""

import contextlib
import dataclasses
import functools
import itertools
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from absl import app, flags
from rich import box
from rich.console import Console
from rich.table import Table

from calibration import neighbour, trials
from calibration.trials import Build, Trial
from iree_bench.ab import paired
from iree_bench.base import errors
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.verdicts import Verdict
from iree_bench.runtime.commands import LATENCY_SAMPLES

_PLAIN = "//benchmarks:quickstart_host_blazeface_x86_64_sync"
_TWO_THREADS = "//tools/calibration:two_threads"
_REPEATED = "//tools/calibration:repeated_%d"
_SLOWDOWNS = (0, 0.01, 0.02, 0.025, 0.04, 0.05)
_THRESHOLD = float(Thresholds().of("", "latency"))
_MAX_WRONG = 0.01
_MIN_FOUND = 0.9
_VERDICTS: tuple[Verdict, ...] = ("regressed", "inconclusive", "unchanged", "improved")

_COUNT = flags.DEFINE_integer("comparisons", 50, "For slower and separate_runs.", lower_bound=1)
_MINUTES = flags.DEFINE_float("minutes", 4, "For each of the other cases.", lower_bound=1)
_BUDGET = flags.DEFINE_float("budget", paired.SECONDS_EACH, "Seconds for each comparison.")


@dataclasses.dataclass(frozen=True)
class _Row:
    slowdown: float
    done: Sequence[Trial]
    max_wrong: float = _MAX_WRONG
    min_found: float = 0

    def count(self, verdict: Verdict) -> int:
        return sum(trial.verdict == verdict for trial in self.done)

    @property
    def missed(self) -> bool:
        wrong = self.count("improved")
        wrong += self.count("unchanged" if self.slowdown > _THRESHOLD else "regressed")
        total = len(self.done)
        return wrong > self.max_wrong * total or self.count("regressed") < self.min_found * total

    def cells(self) -> list[str]:
        retired = [trial.retired_verdict(LATENCY_SAMPLES) for trial in self.done]
        return [
            f"{self.slowdown:.1%}" + (" MISSED" if self.missed else ""),
            str(len(self.done)),
            *(str(self.count(verdict)) for verdict in _VERDICTS),
            f"{statistics.median(len(trial.base) for trial in self.done):.0f}",
            f"{statistics.median(trial.change for trial in self.done):+.1%}",
            f"{retired.count('regressed')} / {retired.count('improved')}",
        ]


def _scaled(target: str, scratch: Path, *, is_busy: bool = False) -> list[_Row]:
    build = Build.of(target, scratch)
    with neighbour.busy() if is_busy else contextlib.nullcontext():
        rounds = trials.record(build, _MINUTES.value * 60)
    return [_Row(each, [*trials.replayed(rounds, each, _BUDGET.value)]) for each in _SLOWDOWNS]


def _slower(scratch: Path) -> list[_Row]:
    base, more = (Build.of(_REPEATED % count, scratch) for count in (20, 21))
    endless = trials.interleaved(base, more.counted_as(base), _BUDGET.value)
    return [_Row(0.05, [*itertools.islice(endless, _COUNT.value)], min_found=_MIN_FOUND)]


def _separate_runs(scratch: Path) -> list[_Row]:
    endless = trials.separate(Build.of(_PLAIN, scratch))
    return [_Row(0, [*itertools.islice(endless, _COUNT.value)], max_wrong=1)]  # It has no goal.


_CASES: dict[str, Callable[[Path], list[_Row]]] = {
    "idle": functools.partial(_scaled, _PLAIN),
    "busy": functools.partial(_scaled, _PLAIN, is_busy=True),
    "two_threads": functools.partial(_scaled, _TWO_THREADS),
    "slower": _slower,
    "separate_runs": _separate_runs,
}
_CASE = flags.DEFINE_multi_enum("case", list(_CASES), _CASES, "What to measure.")


def main(_argv: list[str]) -> int:
    headings = ["Slowdown", "Comparisons", *map(str.capitalize, _VERDICTS), "Median rounds"]
    headings += ["Median change", "Retired rule"]
    missed = False
    for name in _CASE.value:
        with errors.reported_for("calibration", 2), tempfile.TemporaryDirectory() as scratch:
            rows = _CASES[name](Path(scratch))
        table = Table(*headings, title=name, box=box.SIMPLE_HEAD)
        for row in rows:
            table.add_row(*row.cells())
            missed |= row.missed
        Console(width=140).print(table)
    return int(missed)


if __name__ == "__main__":
    app.run(main)
