"""Tries the importers, presets and libraries on random graphs, and shrinks those that fail."""

import argparse
import collections
import concurrent.futures
import functools
import multiprocessing
import os
import random
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from fuzz import search
from fuzz.trial import Finding
from iree_bench.base import errors

_Value = TypeVar("_Value")

_PROGRESS_EVERY = 25
_FAILURE, _UNUSABLE = "Failed", "The framework can't run the graph"
_OF_STOCK = {
    "wrong": "Stock IREE is wrong",
    "refused": "Stock IREE or the importer refuses",
    "stalled": "Stock IREE takes too long",
}


class Remark(NamedTuple):
    heading: str
    text: str


def _isolated(task: Callable[[], _Value]) -> _Value:
    """Runs it in a fork of a process that has the frameworks loaded. Any of them may crash."""
    context = multiprocessing.get_context("forkserver")
    with concurrent.futures.ProcessPoolExecutor(1, context, search.limit_resources) as pool:
        return pool.submit(task).result()


def _remark(seed: int, finding: Finding, folder: Path) -> Remark:
    try:
        text = _isolated(functools.partial(search.describe, seed, finding, folder))
    except (concurrent.futures.BrokenExecutor, TimeoutError):
        text = f"the {finding.build}. {finding.problem.detail} It couldn't be shrunk."
    heading = _FAILURE if finding.is_ours else _OF_STOCK[finding.problem.kind]
    return Remark(heading, f"seed {seed}, {text}")


def _try(seed: int, folder: Path) -> tuple[search.Result, list[Remark]]:
    try:
        result = _isolated(functools.partial(search.try_seed, seed))
    except Exception as error:
        return search.Result(), [Remark(_FAILURE, f"seed {seed}, {errors.shorten(repr(error))}")]
    if result.unusable:
        return result, [Remark(_UNUSABLE, f"seed {seed}, {result.unusable}")]
    return result, [_remark(seed, each, folder) for each in result.findings]


def _search(seeds: Sequence[int], jobs: int, folder: Path) -> bool:
    """Returns whether nothing of ours failed, and most graphs could be tried."""
    built: collections.Counter[str] = collections.Counter()
    counts = dict.fromkeys([_FAILURE, *_OF_STOCK.values(), _UNUSABLE], 0)
    started, clean = time.monotonic(), 0
    pool = concurrent.futures.ThreadPoolExecutor(jobs)
    try:
        outcomes = pool.map(functools.partial(_try, folder=folder), seeds)
        for done, (result, remarks) in enumerate(outcomes, 1):
            built.update(map(str, result.builds))
            clean += not remarks
            for heading in {each.heading for each in remarks}:
                counts[heading] += 1
            for each in remarks:
                print(f"{each.heading}: {each.text}", flush=True)
            if done % _PROGRESS_EVERY == 0:
                errors.say(f"Tried {done} of {len(seeds)} graphs.")
    finally:
        pool.shutdown(cancel_futures=True)
    print(
        f"{clean} of {len(seeds)} graphs were right in every build. That took"
        f" {time.monotonic() - started:.0f} s, for {built.total()} builds of {len(built)} kinds."
    )
    print(*(f"{heading}: {count}" for heading, count in counts.items()), sep="\n")
    return not counts[_FAILURE] and counts[_UNUSABLE] <= len(seeds) // 2


def _arguments() -> argparse.Namespace:
    # Not absl's flags, among which the importers have required ones.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="How many graphs to try.")
    parser.add_argument("--seed", type=int, help="The first graph's. By default it is a fresh one.")
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("--jobs", type=int, default=cores, help="How many graphs to try at once.")
    parser.add_argument("--out", default="fuzz-findings", help="The folder for shrunken graphs.")
    arguments = parser.parse_args()
    if min(arguments.count, arguments.jobs) < 1 or (arguments.seed or 0) < 0:
        parser.error("--count and --jobs must be at least 1, and --seed at least 0.")
    return arguments


def main() -> int:
    arguments = _arguments()
    first = random.randrange(10**9) if arguments.seed is None else arguments.seed
    print(f"Trying {arguments.count} graphs from seed {first}.", flush=True)
    multiprocessing.set_forkserver_preload(["fuzz.preloaded"])
    folder = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), arguments.out).absolute()
    with errors.reported_for("//tools/fuzz"):
        return not _search(range(first, first + arguments.count), arguments.jobs, folder)


if __name__ == "__main__":
    sys.exit(main())
