"""A conformance suite's program."""

import argparse
import concurrent.futures
import dataclasses
import functools
import multiprocessing
import os
import resource
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from conformance import known_failures, support_table, trial
from conformance.trial import Case, Outcome
from iree_bench.base import files
from iree_bench.formats.model import Model

_CPU_SECONDS = 30  # For each tool. Bare IREE never finishes some cases.


@dataclasses.dataclass(frozen=True)
class Suite:
    format: str
    model_class: type[Model]
    cases: Callable[[Path], list[Case]]  # It may write them to the folder.
    convert_barely: Callable[[Case, Path], None]
    introduction: str


def _both_ways(suite: Suite, case: Case) -> tuple[Outcome, Outcome]:
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    bare = trial.through(suite.format, case, suite.convert_barely)
    return trial.through(suite.format, case), bare


def _run_all(suite: Suite, cases: Sequence[Case]) -> tuple[dict[str, Outcome], dict[str, Outcome]]:
    # Each case gets a new process, forked from one that has the frameworks loaded already.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([suite.convert_barely.__module__, suite.model_class.__module__])
    cores, ours, bare = len(os.sched_getaffinity(0)), {}, {}
    with concurrent.futures.ProcessPoolExecutor(cores, context, max_tasks_per_child=1) as pool:
        results = pool.map(functools.partial(_both_ways, suite), cases)
        for case, outcomes in zip(cases, results, strict=True):
            ours[case.name], bare[case.name] = outcomes
            print(
                f"{case.name}: {outcomes[0].status}. Bare IREE: {outcomes[1].status}.", flush=True
            )
    return ours, bare


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--every", type=int, default=1, help="Run only every so many cases.")
    parser.add_argument("--match", default="", help="Run only the cases with this in their names.")
    parser.add_argument("--update", action="store_true", help="Rewrite the suite's page of docs.")
    return parser.parse_args()


def run(suite: Suite) -> int:
    """Returns the exit code."""
    arguments, name = _arguments(), suite.format
    known = known_failures.read(Path(__file__).with_name(f"{name}_known_failures.toml"))
    with tempfile.TemporaryDirectory() as scratch:
        every_case = suite.cases(Path(scratch))
        cases = [case for case in every_case if arguments.match in case.name][:: arguments.every]
        ours, bare = _run_all(suite, cases)
    problems = [*known_failures.surprises(known, ours, bare), *["No case ran."] * (not cases)]
    if cases == every_case:
        page = support_table.page(suite.introduction, cases, known, ours, bare).encode()
        path = Path(f"docs/{name}-operators.md")
        if arguments.update:
            files.write(os.environ["BUILD_WORKSPACE_DIRECTORY"] / path, page)
        elif page != path.read_bytes():
            problems.append(
                f"{path} is out of date. Run this target with `bazel run` and --update."
            )
    verified = sum(outcome.status == "verified" for outcome in ours.values())
    print(f"{verified} of {len(cases)} cases verify.", *problems, sep="\n")
    return bool(problems)
