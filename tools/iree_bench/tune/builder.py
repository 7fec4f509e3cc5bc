"""Builds, checks and measures the candidates of `bench tune`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import files
from iree_bench.base.errors import UserError, say
from iree_bench.bazel import failures
from iree_bench.bazel.client import Bazel
from iree_bench.bazel.collect import collect, timed_runs
from iree_bench.bazel.events import Events, Target
from iree_bench.harness.timer import Timer
from iree_bench.results.budgets import overruns
from iree_bench.results.compile_report import CompileReport
from iree_bench.tables.metrics import LATENCY
from iree_bench.tune import build_file, timing
from iree_bench.tune.build_file import Subject
from iree_bench.tune.candidates import Candidate
from iree_bench.tune.trial import Trial

_LEAST_CPU_SECONDS = 60
_CPU_LIMIT_FACTOR = 4


def _cpu_limit(default_seconds: float) -> int:
    """The limit moves in coarse steps, since it is part of each compile's cache key."""
    limit = _LEAST_CPU_SECONDS
    while limit < _CPU_LIMIT_FACTOR * default_seconds:
        limit *= 2
    return limit


def _name_in(label: str) -> str:
    return label.rpartition(":")[2]


def with_candidates(bazel: Bazel, scratch: Path) -> Bazel:
    """Candidates are in another repository, and the model may be private."""
    own = [f"--repo_env=IREE_BENCH_CANDIDATES={scratch / 'BUILD'}", "--nocheck_visibility"]
    return dataclasses.replace(bazel, flags=[*bazel.flags, *own])


class CandidateBuilder:
    def __init__(
        self, bazel: Bazel, subject: Subject, scratch: Path, cpu_limit: int | None
    ) -> None:
        """`bazel` is from with_candidates."""
        self._bazel, self._subject, self._scratch = bazel, subject, scratch
        self._cpu_limit = cpu_limit or 0
        self._by_digest: dict[str, Trial] = {}

    def _declare(self, candidates: Sequence[Candidate]) -> dict[str, Trial]:
        """Returns a trial for each, by its target's name."""
        text = build_file.text(self._subject, candidates, self._cpu_limit)
        files.write(self._scratch / "BUILD", text.encode())
        return {build_file.name_of(self._subject.module, each): Trial(each) for each in candidates}

    def _labels(self, trials: dict[str, Trial], suffix: str = "") -> list[str]:
        return [f"{self._subject.module.candidates_package}:{name}{suffix}" for name in trials]

    def _complaint(self, built: Events, name: str) -> str:
        """The error of the action that kept a candidate's module from being built."""
        targets = {_name_in(label): target for label, target in built.targets.items()}
        for output, label in targets.get(f"{name}.module", Target()).causes:
            if output:  # A candidate's label would mean nothing to the user.
                return failures.printed(built.causes[output, label]).rpartition(f"{label}: ")[2]
        say((self._scratch / "log").read_text(errors="replace"))
        raise UserError("Bazel can't build the candidates.", "Its error is above.")

    def _compile(self, bazel: Bazel, trials: dict[str, Trial]) -> None:
        groups = "--output_groups=+compile_report,+image"
        _, built = bazel.build(self._labels(trials, ".module"), groups, "--keep_going")
        outputs = {file.name: file for file in built.files}
        for name, trial in trials.items():
            if vmfb := outputs.get(f"{name}.module.vmfb") or outputs.get(f"{name}.module.elf"):
                trial.failure = CompileReport.read(outputs[f"{name}.module.compile.json"]).failure
            else:
                trial.failure = self._complaint(built, name)
            if vmfb and not trial.failure:
                first = self._by_digest.setdefault(files.sha256(vmfb), trial)
                trial.duplicate_of = None if first is trial else first

    def _check(self, bazel: Bazel, trials: dict[str, Trial]) -> None:
        results = collect(bazel, self._labels(trials))
        for result in results:
            if not (trial := trials.get(_name_in(str(result.target)))):
                raise UserError(str(result.reason), "Fix that, then tune again.")
            trial.result, trial.failure = result, result.reason
        for _, run in timed_runs(bazel, results):
            # IREE would end the module's path at an @, which a home folder's name can have.
            (link := self._scratch / f"{_name_in(run.target)}.vmfb").symlink_to(run.module.vmfb)
            own = run.with_module(vmfb=link, flags=self._subject.benchmark.get("flags", []))
            trials[_name_in(run.target)].timer = Timer.of(own)

    def _judge_budgets(self, trial: Trial) -> None:
        """A candidate's own run is too brief to judge its latency, so the ratio is used."""
        if not (trial.has_passed and (result := trial.measured.result)):
            return
        medians = {name: metric.median for name, metric in result.metrics.items()}
        if (ratio := trial.value(LATENCY)) and LATENCY in self._subject.budgets:
            medians[LATENCY] = round(ratio * timing.latency_of(self._default))
        trial.overrun = "\n".join(overruns(self._subject.budgets, medians)) or None

    def try_default(self, candidate: Candidate) -> Trial:
        """Tries the target as it is declared, with Bazel's output shown and no deadline."""
        trials = self._declare([candidate])
        self._check(self._bazel, trials)
        (self._default,) = trials.values()
        if self._default.failure or not (result := self._default.result):
            raise UserError(
                f"It doesn't pass as it is: {self._default.failure}", "Fix that, then tune it."
            )
        self._by_digest[result.digests["module"]] = self._default
        self._cpu_limit = self._cpu_limit or _cpu_limit(result.metrics["compile_time"].median / 1e9)
        self._judge_budgets(self._default)
        return self._default

    def try_batch(
        self, candidates: Sequence[Candidate], best: Trial, deadline: float
    ) -> list[Trial]:
        """Raises OutOfTime at the deadline. Bazel keeps what it had finished."""
        (log := self._scratch / "log").write_text("")
        bazel = dataclasses.replace(self._bazel, log=log, deadline=deadline)
        trials = self._declare(candidates)
        self._compile(bazel, trials)
        if new := {
            name: each for name, each in trials.items() if not (each.failure or each.duplicate_of)
        }:
            self._check(bazel, new)
        if timed := [each for each in new.values() if each.timer]:
            timing.time_against(self._default, [best.measured, *timed])
        for trial in best, *trials.values():
            self._judge_budgets(trial)
        return [*trials.values()]
