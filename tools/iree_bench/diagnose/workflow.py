"""`bench diagnose`: builds what it can of a target, and searches for why it fails."""

import contextlib
import dataclasses
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from iree_bench.base import files
from iree_bench.base.errors import UserError, listing
from iree_bench.bazel import client
from iree_bench.bazel.client import Bazel, OutOfTime
from iree_bench.contracts.benchmark import Benchmark, locator
from iree_bench.contracts.diagnosis import Subject
from iree_bench.contracts.running import OnHardware, Run
from iree_bench.diagnose import attempts, reproducer
from iree_bench.diagnose.search import Search

_ASPECT = f"--aspects={client.RULES}bench_rules/private:diagnosis.bzl%diagnosis"
_NAME_A_BENCHMARK = "To run it too, name a benchmark whose device is declared."


@dataclasses.dataclass(frozen=True)
class Diagnosis:
    findings: list[str]
    is_settled: bool  # Whether it found a cause, or that nothing is wrong.
    has_reproducer: bool = False


@dataclasses.dataclass(frozen=True)
class _Target:
    bazel: Bazel
    label: str
    is_benchmark: bool

    @classmethod
    def find(cls, bazel: Bazel, pattern: str) -> "_Target":
        kinds = bazel.kinds(f'"{pattern}" + tests("{pattern}")')
        wanted = (client.BENCHMARK_KIND, *client.MODULE_KINDS)
        labels = [label for label, kind in kinds.items() if kind in wanted]
        if len(labels) != 1:
            raise UserError(
                f"{pattern} has {len(labels) or 'no'} benchmarks and modules.",
                f"Name one of them: {listing(labels)}."
                if labels
                else "Name an iree_benchmark or an iree_module of the model.",
            )
        return cls(bazel, labels[0], kinds[labels[0]] == client.BENCHMARK_KIND)

    def build(self, *groups: str, label: str | None = None) -> list[Path] | None:
        """The files of these output groups, or None if they can't be built."""
        own = client.plan_label(self.label) if self.is_benchmark else self.label
        options = [f"--output_groups={','.join(groups)}", *([] if label else [_ASPECT])]
        exit_code, built = self.bazel.build([label or own], *options)
        return None if exit_code else built.files

    def refusal(self, what: str) -> UserError:
        return UserError(f"The {what} of {self.label} can't be built.", "The error is above.")


def _one(paths: list[Path], suffix: str) -> Path:
    return next(path for path in paths if path.name.endswith(suffix))


def _run_of(
    target: _Target, subject: Subject, described: list[Path], root: Path, scratch: Path
) -> Run | str:
    """How the target is run, or else why it isn't."""
    if not target.is_benchmark and (subject.module.is_library or not attempts.is_for_host(subject)):
        return _NAME_A_BENCHMARK
    if target.is_benchmark:
        plan = files.read_json(_one(described, ".plan.json"), Benchmark, locator(root))
        if plan.skip_reason or not plan.run:
            return plan.skip_reason or _NAME_A_BENCHMARK
        if not (built := target.build("iree_diagnose_run", label=client.run_label(target.label))):
            raise target.refusal("reference or the device")
        run = files.read_json(_one(built, ".run.benchmark.json"), Benchmark, locator(root)).run
        assert run
    elif target.build("iree_diagnose_reference") is None:
        raise target.refusal("reference")
    else:
        run = attempts.on_host(subject)
    if not isinstance(run.place, OnHardware):
        return run
    # An illegal instruction would look like the fault of whichever node first uses it.
    cpu_target = attempts.describe_cpu(subject, scratch)
    if run.place.settings.kind == "host" and (lacking := attempts.host_lacks(cpu_target)):
        return (
            f"It uses {listing(lacking)}, which this machine's CPU lacks. To run it too, diagnose"
            " it on a machine that has that CPU."
        )
    return replace(run, place=replace(run.place, cpu_target=run.place.cpu_target and cpu_target))


@contextlib.contextmanager
def _time_limit(seconds: int) -> Iterator[None]:
    def stop(_number: int, _frame: object) -> NoReturn:
        raise OutOfTime

    previous = signal.signal(signal.SIGALRM, stop)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)


def diagnose(bazel: Bazel, pattern: str, output: Path, seconds: int) -> Diagnosis:
    reproducer.check_folder(output)
    target = _Target.find(bazel, pattern)
    if not (described := target.build("iree_diagnose", "iree_description")):
        raise target.refusal("source or the tools")
    root = bazel.execution_root()
    subject = files.read_json(_one(described, ".diagnosis.json"), Subject, locator(root))
    with tempfile.TemporaryDirectory() as scratch:
        search = Search(subject, Path(scratch))
        try:
            with _time_limit(seconds):
                if target.build("iree_diagnose_import") is None:
                    search.explain_import()
                else:
                    search.explain(_run_of(target, subject, described, root, Path(scratch)))
        except OutOfTime:
            search.findings.append(
                f"{search.stopped_at()} Raise --budget to go on past {seconds} s."
            )
        return Diagnosis(search.findings, search.has_cause, search.write_reproducer(output))
