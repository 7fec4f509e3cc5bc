"""bench run"""

import argparse
import os
import sys
from pathlib import Path

from rich.console import Console

from iree_bench.cli import table
from iree_bench.cli.bazel import Bazel, working_directory
from iree_bench.cli.collect import collect
from iree_bench.errors import UserError
from iree_bench.results import schema

HELP = "Test benchmarks, and print a table of their results."

_NO_TEST_RAN = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", help="Bazel target patterns.")
    parser.add_argument("--output", metavar="FILE", type=Path, help="Also write them as JSON.")


def _check_writable(path: Path) -> None:
    """Before the benchmarks run, so that their results aren't lost."""
    existing = next(folder for folder in path.parents if folder.exists())
    if path.is_dir() or not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UserError(f"{path} can't be written.", "Give --output a file in a writable folder.")


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    output = arguments.output and working_directory() / arguments.output
    if output:
        _check_writable(output)
    exit_code, results = collect(bazel, arguments.targets)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        schema.write_results(output, results)
    print(file=sys.stderr)
    table.show(results, Console(highlight=False))

    if any(result.is_unexpected_failure for result in results):
        return 1
    if exit_code not in (0, _NO_TEST_RAN):
        print("Some other target failed. Bazel's output above says which.", file=sys.stderr)
        return 1
    return 0
