"""A conformance suite's program."""

import argparse
import concurrent.futures
import dataclasses
import functools
import multiprocessing
import os
import re
import resource
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from conformance import known_failures, support_table, trial
from conformance.trial import Case, Outcome, Platform
from iree_bench.base import files
from iree_bench.formats.model import Model

_TRANSLATOR = Path("tools/iree_bench/stages/translate")
_CPU_SECONDS = 30  # For each tool. Bare IREE never finishes some cases.


@dataclasses.dataclass(frozen=True)
class Suite:
    format: str
    model_class: type[Model]
    cases: Callable[[Path], list[Case]]  # It may write them to the folder.
    convert_barely: Callable[[Case, Path], None]
    introduction: str


def _platform() -> Platform:
    """conformance.bzl sets the variable for CUDA."""
    if "CUDA_DRIVER" not in os.environ:
        return trial.HOST
    return trial.emulated_cuda(Path(os.environ["CUDA_DRIVER"]), _TRANSLATOR)


def _both_ways(suite: Suite, on: Platform, case: Case) -> tuple[Outcome, Outcome | None]:
    """Bare IREE is tried only on the CPU."""
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    bare = trial.through(suite.format, case, on, suite.convert_barely) if on == trial.HOST else None
    return trial.through(suite.format, case, on), bare


def _run_all(
    suite: Suite, on: Platform, cases: Sequence[Case]
) -> tuple[dict[str, Outcome], dict[str, Outcome]]:
    # Each case gets a new process, forked from one that has the frameworks loaded already.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([suite.convert_barely.__module__, suite.model_class.__module__])
    cores, ours, bare = len(os.sched_getaffinity(0)), {}, dict[str, Outcome]()
    with concurrent.futures.ProcessPoolExecutor(cores, context, max_tasks_per_child=1) as pool:
        results = pool.map(functools.partial(_both_ways, suite, on), cases)
        for case, (outcome, of_bare) in zip(cases, results, strict=True):
            ours[case.name] = outcome
            bare |= {case.name: of_bare} if of_bare else {}
            beside = f" Bare IREE: {of_bare.status}." if of_bare else ""
            print(f"{case.name}: {outcome.status}.{beside}", flush=True)
    return ours, bare


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--every", type=int, default=1, help="Run only every so many cases.")
    parser.add_argument("--match", default="", help="Run only the cases that match this regex.")
    parser.add_argument("--update", action="store_true", help="Rewrite the suite's page of docs.")
    return parser.parse_args()


def run(suite: Suite) -> int:
    """Returns the exit code."""
    arguments, name, on = _arguments(), suite.format, _platform()
    lists = known_failures.read(Path(__file__).with_name(f"{name}_known_failures.toml"))
    known = lists.known if on == trial.HOST else lists.on_cuda + lists.known
    with tempfile.TemporaryDirectory() as scratch:
        every_case = suite.cases(Path(scratch))
        cases = [case for case in every_case if re.search(arguments.match, case.name)][
            :: arguments.every
        ]
        ours, bare = _run_all(suite, on, cases)
    problems = [*known_failures.surprises(known, ours, bare), *["No case ran."] * (not cases)]
    if cases == every_case:
        path = Path(f"docs/{name}-operators.md")
        of_cpu, heading, of_cuda = path.read_text().partition(support_table.CUDA_HEADING)
        if on == trial.HOST:
            of_cpu = support_table.page(suite.introduction, cases, known, ours, bare)
        else:
            of_cuda = support_table.cuda_section(name, cases, lists.on_cuda, ours)
        page = (of_cpu + heading + of_cuda).encode()
        if arguments.update:
            files.write(os.environ["BUILD_WORKSPACE_DIRECTORY"] / path, page)
        elif page != path.read_bytes():
            problems.append(
                f"{path} is out of date. Run this target with `bazel run` and --update."
            )
    verified = sum(outcome.status == "verified" for outcome in ours.values())
    print(f"{verified} of {len(cases)} cases verify.", *problems, sep="\n")
    return bool(problems)
