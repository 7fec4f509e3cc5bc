"""A conformance suite's program."""

import concurrent.futures
import dataclasses
import functools
import multiprocessing
import os
import resource
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from absl import app, flags

from conformance import known_failures, support_table, trial
from conformance.trial import Case, Outcome
from iree_bench.base import files
from iree_bench.importers.model import Model

_EVERY = flags.DEFINE_integer("every", 1, "Run only every so many cases.", lower_bound=1)
_MATCH = flags.DEFINE_string("match", "", "Run only the cases that have this in their names.")
_UPDATE = flags.DEFINE_bool("update", False, "Rewrite the suite's page in the docs.")

_CPU_SECONDS = 30  # For each tool. Bare IREE never finishes some cases.


@dataclasses.dataclass(frozen=True)
class Suite:
    model_class: type[Model]
    cases: Callable[[Path], list[Case]]  # It may write them to the folder.
    convert_barely: Callable[[Case, Path], None]
    introduction: str


def _both_ways(suite: Suite, case: Case) -> tuple[Outcome, Outcome]:
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    bare = trial.through_bare_iree(suite.model_class, suite.convert_barely, case)
    return trial.through_rules(suite.model_class, case), bare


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


def _main(suite: Suite) -> int:
    name = suite.model_class.format
    known = known_failures.read(Path(__file__).with_name(f"{name}_known_failures.toml"))
    with tempfile.TemporaryDirectory() as scratch:
        every_case = suite.cases(Path(scratch))
        cases = [case for case in every_case if _MATCH.value in case.name][:: _EVERY.value]
        ours, bare = _run_all(suite, cases)
    problems = [*known_failures.surprises(known, ours, bare), *["No case ran."] * (not cases)]
    if cases == every_case:
        page = support_table.page(suite.introduction, cases, known, ours, bare).encode()
        path = Path(f"docs/{name}-operators.md")
        if _UPDATE.value:
            files.write(os.environ["BUILD_WORKSPACE_DIRECTORY"] / path, page)
        elif page != path.read_bytes():
            problems.append(
                f"{path} is out of date. Run this target with `bazel run` and --update."
            )
    verified = sum(outcome.status == "verified" for outcome in ours.values())
    print(f"{verified} of {len(cases)} cases verify.", *problems, sep="\n")
    return bool(problems)


def run(suite: Suite) -> None:
    app.run(lambda _argv: _main(suite))
