"""Download the catalog's published files, and record their checksums in models/pins.bzl."""

import argparse

from iree_bench.base.errors import say
from iree_bench.bazel.client import Bazel
from iree_bench.declare import pins


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="*", help="Defaults to all that aren't pinned, which is tens of GB."
    )


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    if failed := pins.pin_models(bazel, arguments.models, print):
        say(f"Not pinned: {', '.join(failed)}.")
    return int(bool(failed))
