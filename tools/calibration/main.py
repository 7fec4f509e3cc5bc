"""Measures how often the verdicts are wrong, and exits with 1 if a goal is missed."""

import contextlib
import dataclasses
import itertools
import statistics
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from absl import app, flags, logging
from rich import box
from rich.console import Console
from rich.table import Table

from calibration import neighbour, trials
from calibration.trials import Build, Trial
from iree_bench.ab import paired
from iree_bench.base import errors
from iree_bench.compare.verdicts import Verdict
from iree_bench.runtime.commands import LATENCY_SAMPLES

_PLAIN = "//benchmarks:quickstart_host_blazeface_x86_64_sync"
_REPEATED = "//tools/calibration:repeated_%d"
_MAX_FALSE_ALARMS = 0.01
_MIN_FOUND = 0.9


@dataclasses.dataclass(frozen=True)
class _Case:
    is_busy: bool = False
    is_slower: bool = False
    is_interleaved: bool = True

    def missed(self, done: Sequence[Trial]) -> bool:
        verdicts = [trial.verdict for trial in done]
        if self.is_slower:
            return not self.is_busy and verdicts.count("regressed") < _MIN_FOUND * len(done)
        alarms = verdicts.count("regressed") + verdicts.count("improved")
        return self.is_interleaved and alarms > _MAX_FALSE_ALARMS * len(done)


_CASES = {
    "copy_idle": _Case(),
    "slower_idle": _Case(is_slower=True),
    "copy_busy": _Case(is_busy=True),
    "slower_busy": _Case(is_busy=True, is_slower=True),
    "copy_separate_runs": _Case(is_interleaved=False),
}
_CASE = flags.DEFINE_multi_enum("case", list(_CASES), _CASES, "What to measure.")
_COUNT = flags.DEFINE_integer("comparisons", 100, "Of each case.", lower_bound=1)
_BUDGET = flags.DEFINE_float("budget", paired.SECONDS_EACH, "Seconds for each comparison.")


def _trials(case: _Case, scratch: Path) -> Iterator[Trial]:
    if case.is_slower:
        base, more = (Build.of(_REPEATED % count, scratch) for count in (20, 21))
        return trials.interleaved(base, more.counted_as(base), _BUDGET.value)
    build = Build.of(_PLAIN, scratch)
    if case.is_interleaved:
        return trials.interleaved(build, build, _BUDGET.value)
    return trials.separate(build)


def _measure(name: str) -> list[Trial]:
    done = []
    with tempfile.TemporaryDirectory() as scratch:
        endless = _trials(_CASES[name], Path(scratch))
        with neighbour.busy() if _CASES[name].is_busy else contextlib.nullcontext():
            for trial in itertools.islice(endless, _COUNT.value):
                done.append(trial)
                found = f"{trial.verdict}, {trial.change:+.1%} in {len(trial.base)} rounds"
                logging.info("%s %d: %s", name, len(done), found)
    return done


def _calls(verdicts: Iterable[Verdict]) -> str:
    listed = list(verdicts)
    return f"{listed.count('regressed')} / {listed.count('improved')}"


def _row(name: str, done: Sequence[Trial]) -> list[str]:
    return [
        name + (" MISSED" if _CASES[name].missed(done) else ""),
        _calls(trial.verdict for trial in done),
        str(sum(trial.verdict == "inconclusive" for trial in done)),
        _calls(trial.retired_verdict() for trial in done),
        _calls(trial.retired_verdict(LATENCY_SAMPLES) for trial in done),
        f"{statistics.median(len(trial.base) for trial in done):.0f}",
        f"{statistics.median(trial.change for trial in done):+.1%}",
    ]


def main(_argv: list[str]) -> int:
    with errors.reported_for("calibration", 2):
        measured = {name: _measure(name) for name in _CASE.value}
    headings = ["Ours", "Inconclusive", "Retired rule", f"On its first {LATENCY_SAMPLES}"]
    title = f"Regressed / improved, of {_COUNT.value} comparisons"
    table = Table("", *headings, "Median rounds", "Median change", title=title, box=box.SIMPLE_HEAD)
    for name, done in measured.items():
        table.add_row(*_row(name, done))
    Console(width=140).print(table)
    return int(any(_CASES[name].missed(done) for name, done in measured.items()))


if __name__ == "__main__":
    app.run(main)
