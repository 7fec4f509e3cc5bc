"""Tests targets, and gathers the results of exactly that invocation."""

import datetime
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from iree_bench.base import files
from iree_bench.base.errors import UserError
from iree_bench.bazel import events, failures, git, progress
from iree_bench.bazel.client import BENCHMARK_KIND, Bazel, plan_label, run_label
from iree_bench.contracts import benchmark
from iree_bench.contracts.benchmark import Plan
from iree_bench.contracts.running import Run
from iree_bench.results.compile_report import this_second
from iree_bench.results.schema import Result, Status, parse_results
from iree_bench.run.benchmark import blank_result

# Exit codes of `bazel test` that its tests' own results explain: passed, failed, and none ran.
_BUILT = (0, 3, 4)
_INCOMPATIBLE = "Its target_compatible_with, or that of a dependency, rules this machine out."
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


def _why_no_result(tested: events.Events, label: str, run: events.TestRun | None) -> str:
    if run and run.log:
        is_benchmark = tested.targets[label].kind == BENCHMARK_KIND
        what = "It left no result" if is_benchmark else "This test, which is no benchmark, failed"
        return f"{what} ({run.status}). See {run.log}"
    return failures.of_target(tested, label)


def _unplanned(label: str, reason: str, status: Status = "failed") -> Result:
    """The result of something of which only the label is known."""
    name = label.rpartition(":")[2]
    return Result(label, name, platform="unknown", status=status, reason=reason, target=label)


def _plans(bazel: Bazel, labels: Sequence[str]) -> list[Plan]:
    if not labels:
        return []
    options = "--keep_going", "--skip_incompatible_explicit_targets"
    _, built = bazel.build([plan_label(label) for label in labels], *options)
    return [files.read_json(file, Plan) for file in built.files if file.name.endswith(".plan.json")]


def _canonical(label: str) -> str:
    return label.lstrip("@")


def _mark_earlier_compile(result: Result, started: datetime.datetime) -> None:
    """A test can tell that its module came from a cache, but not that an earlier build left it."""
    if result.compiled_at and (compile_time := result.metrics.get("compile_time")):
        compile_time.cached |= result.compiled_at < started


def _of_targets(bazel: Bazel, tested: events.Events) -> list[Result]:
    results: list[Result] = []
    reasons: dict[str, list[str]] = {}
    for label, target in tested.targets.items():
        is_benchmark = target.kind == BENCHMARK_KIND
        attempted: list[events.TestRun | None] = [*target.runs.values()]
        for run in attempted or [None]:
            has_passed = run is not None and run.status in ("PASSED", "FLAKY")
            if run and is_benchmark and (written := _written_results(run)):
                results += written
            elif is_benchmark or not (target.is_skipped or has_passed):
                reasons.setdefault(label, []).append(_why_no_result(tested, label, run))

    # A target that fails analysis has no kind, and may yet be a benchmark with a plan.
    candidates = [label for label in reasons if tested.targets[label].kind in (BENCHMARK_KIND, "")]
    plans = {_canonical(plan.target): plan for plan in _plans(bazel, candidates)}
    for label, listed in reasons.items():
        plan, is_skipped = plans.get(_canonical(label)), tested.targets[label].is_skipped
        if plan and (plan.skip_reason or is_skipped):
            results.append(blank_result(plan, "skipped", plan.skip_reason or _INCOMPATIBLE))
        elif plan:
            results += [blank_result(plan, "failed", reason) for reason in listed]
        elif is_skipped:
            results.append(_unplanned(label, _INCOMPATIBLE, "skipped"))
        else:
            results.append(_unplanned(label, listed[0]))
    return results


def _of_patterns(tested: events.Events) -> list[Result]:
    """The patterns and packages that failed before they had any targets."""
    reasons = {pattern: failures.describe(cause) for pattern, cause in tested.bad_patterns.items()}
    listed = {_canonical(label).partition(":")[0] for label in [*tested.targets, *reasons]}
    broken = failures.broken_packages(tested)
    reasons |= {package: why for package, why in broken.items() if package not in listed}
    return [_unplanned(pattern, reason) for pattern, reason in reasons.items()]


def collect(bazel: Bazel, targets: Sequence[str]) -> list[Result]:
    """A result for each benchmark, whether or not it ran, and for anything else that failed."""
    # Stamped here and not by the test, so that no cached result can carry a stale commit.
    head = git.head(bazel.folder)
    started = this_second()
    with progress.shown(Path(bazel.output("info", "output_path"))):
        exit_code, tested = bazel.observe("test", targets, *_TEST_OPTIONS)

    results, unloaded = _of_targets(bazel, tested), _of_patterns(tested)
    if not results:
        why = f" {unloaded[0].reason}" if unloaded else ""
        raise UserError(
            f"No benchmark came of {' '.join(targets)}.{why}",
            "Name iree_benchmark or iree_benchmark_suite targets, and see Bazel's output above.",
        )
    results += unloaded
    if exit_code not in _BUILT and not any(each.is_unexpected_failure for each in results):
        results.append(_unplanned(" ".join(targets), failures.first_error(tested)))
    for result in results:
        if head:
            result.commit, result.committed_at, result.dirty = head
        _mark_earlier_compile(result, started)
    return sorted(results, key=lambda result: (result.id, result.target))


def timed_runs(bazel: Bazel, results: Iterable[Result]) -> Iterator[tuple[Result, Run]]:
    """Builds what each result that has a latency ran, so that it can be timed again."""
    timed = {str(each.target): each for each in results if each.latency}
    if not timed:
        return
    exit_code, built = bazel.build([*map(run_label, timed)], "--output_groups=iree_run_files")
    if exit_code:
        raise UserError("What was checked can't be built again.", "Bazel's error is above.")
    locate = benchmark.locator(bazel.execution_root())
    for file in built.files:
        if file.name.endswith(".run.benchmark.json"):
            run = files.read_json(file, benchmark.Benchmark, locate).run
            assert run
            yield timed[run.target], run
