"""Tests targets, and gathers the results of exactly that invocation."""

import datetime
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from iree_bench.base import files
from iree_bench.base.errors import UserError
from iree_bench.bazel import events, git, progress
from iree_bench.bazel.client import BENCHMARK_KIND, Bazel, plan_label, run_label
from iree_bench.contracts import benchmark
from iree_bench.contracts.benchmark import Plan, Run
from iree_bench.results.compile_report import this_second
from iree_bench.results.schema import Result, parse_results
from iree_bench.run.benchmark import blank_result

NOT_BUILT = "It wasn't built or run. Bazel's output above says why."
_TEST_OPTIONS = [
    "--keep_going",
    "--build_tests_only",
    "--skip_incompatible_explicit_targets",
    "--nozip_undeclared_test_outputs",
    "--test_output=summary",
]


def _written_results(run: events.TestRun) -> list[Result]:
    if run.log is None:
        return []
    outputs = run.log.with_name("test.outputs")
    for file in (outputs / "result.json", outputs / "outputs.zip"):
        if file.exists():
            readable = zipfile.Path(file, "result.json") if file.suffix == ".zip" else file
            return parse_results(readable.read_bytes(), str(file))
    return []


def _result_without_file(plan: Plan, run: events.TestRun | None) -> Result:
    if plan.skip_reason:
        return blank_result(plan, "skipped", plan.skip_reason)
    if run:
        return blank_result(plan, "failed", f"It left no result ({run.status}). See {run.log}")
    return blank_result(plan, "failed", NOT_BUILT)


def _plans(bazel: Bazel, labels: Sequence[str]) -> list[Plan]:
    if not labels:
        return []
    _, built = bazel.build([plan_label(label) for label in labels], "--keep_going")
    return [files.read_json(file, Plan) for file in built.files if file.name.endswith(".plan.json")]


def _canonical(label: str) -> str:
    return label.lstrip("@")


def _mark_earlier_compile(result: Result, started: datetime.datetime) -> None:
    """A test can tell that its module came from a cache, but not that an earlier build left it."""
    if result.compiled_at and (compile_time := result.metrics.get("compile_time")):
        compile_time.cached |= result.compiled_at < started


def collect(bazel: Bazel, targets: Sequence[str]) -> tuple[int, list[Result]]:
    """Bazel's exit code, and a result for each benchmark, whether or not it ran."""
    # Stamped here and not by the test, so that no cached result can carry a stale commit.
    head = git.head(bazel.folder)
    started = this_second()
    with progress.shown(Path(bazel.output("info", "output_path"))):
        exit_code, tested = bazel.observe("test", targets, *_TEST_OPTIONS)

    results: list[Result] = []
    silent: dict[str, list[events.TestRun | None]] = {}
    for label, target in tested.targets.items():
        # A target that fails analysis has no kind, and may yet be a benchmark with a plan.
        if target.kind == BENCHMARK_KIND or (not target.kind and target.aborted):
            attempted: list[events.TestRun | None] = [*target.runs.values()]
            for run in attempted or [None]:
                written = _written_results(run) if run else []
                results += written
                if not written:
                    silent.setdefault(label, []).append(run)
    runs = {_canonical(label): each for label, each in silent.items()}
    for plan in _plans(bazel, list(silent)):
        results += [_result_without_file(plan, run) for run in runs[_canonical(plan.target)]]

    if not results:
        raise UserError(
            f"No benchmark came of {' '.join(targets)}.",
            "Name iree_benchmark or iree_benchmark_suite targets, and see Bazel's output above.",
        )
    for result in results:
        if head:
            result.commit, result.committed_at, result.dirty = head
        _mark_earlier_compile(result, started)
    return exit_code, sorted(results, key=lambda result: (result.id, result.target))


def timed_runs(bazel: Bazel, results: Iterable[Result]) -> Iterator[tuple[Result, Run]]:
    """Builds what each result that has a latency ran, so that it can be timed again."""
    timed = {str(each.target): each for each in results if each.status == "ok" and each.latency}
    if not timed:
        return
    exit_code, built = bazel.build([*map(run_label, timed)], "--output_groups=iree_run_files")
    if exit_code:
        raise UserError("What was checked can't be built again.", "Bazel's error is above.")
    locate = benchmark.locator(bazel.execution_root())
    for file in built.files:
        if file.name.endswith(".run.benchmark.json"):
            run = files.read_json(file, benchmark.Benchmark, locate).run
        elif file.name.endswith(".run.files.json"):
            run = benchmark.read_first_release_run(file, locate)
        else:
            run = None
        if run:
            yield timed[run.target], run
