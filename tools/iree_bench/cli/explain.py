"""Print the bare commands that reproduce a module or a benchmark."""

import argparse

from iree_bench.bazel.client import Bazel
from iree_bench.diagnose import explain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", help="An iree_module, an iree_benchmark or a suite.")


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    for script in explain.scripts(bazel, arguments.target):
        print(script, end="\n\n")
    return 0
