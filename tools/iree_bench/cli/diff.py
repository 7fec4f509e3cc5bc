"""Show one kernel on two sides: its tile sizes, instruction mix, MLIR and assembly."""

import argparse
from pathlib import Path

from iree_bench.bazel.client import Bazel
from iree_bench.cli import side_arguments
from iree_bench.cli.output import check_writable, emit
from iree_bench.diff import text, workflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", help="One iree_benchmark.")
    side_arguments.add(parser)
    parser.add_argument(
        "--kernel",
        metavar="NAME",
        help="A kernel's or a layer's name, a part of it, or a pattern. Defaults to the kernel"
        " that changed most.",
    )
    parser.add_argument(
        "--part", action="append", choices=text.PARTS, help="Print only this. Defaults to all."
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FOLDER",
        help="Also write base.mlir, new.mlir, base.s and new.s in this folder.",
    )


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    if folder := arguments.output:
        check_writable(folder / "base.mlir")
    choices = side_arguments.choices(arguments, bazel)
    found = workflow.find(bazel, arguments.target, choices, arguments.kernel)
    for side, code in zip(side_arguments.SIDES, found.code, strict=True) if folder else ():
        emit(code.mlir, folder / f"{side}.mlir")
        emit(code.assembly, folder / f"{side}.s")
    emit(text.render(found, arguments.part or text.PARTS), None)
    return 0
