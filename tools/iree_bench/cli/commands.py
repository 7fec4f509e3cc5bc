"""Runs, compares, tunes and explains IREE benchmarks. Flags after a `--` go to Bazel."""

import argparse
import os
from collections.abc import Sequence

from absl.flags import argparse_flags

from iree_bench.base.errors import UserError, shorten
from iree_bench.bazel.client import Bazel, working_directory
from iree_bench.cli import (
    ab,
    add,
    bisect,
    comment,
    compare,
    diagnose,
    diff,
    doctor,
    explain,
    flag_files,
    history,
    pin,
    report,
    run,
    tune,
)

# Each is a module with add_arguments and main. Its docstring is its help.
_IN_ORDER = (
    *(run, compare, ab, bisect, diff, tune, history, report, comment),
    *(explain, diagnose, add, pin, doctor),
)
_COMMANDS = {command.__name__.rpartition(".")[2]: command for command in _IN_ORDER}


def _check_text(arguments: argparse.Namespace) -> None:
    """A file's name may be any bytes, but other arguments end up in JSON, SQL and Starlark."""
    for given in vars(arguments).values():
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, str) and value.encode(errors="replace").decode() != value:
                raise UserError(f"{shorten(value)} isn't text in UTF-8.", "Write it in UTF-8.")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Also moves to the folder that the user is in, since paths are relative to it."""
    os.chdir(working_directory())
    split = argv.index("--") if "--" in argv else len(argv)
    parser = argparse_flags.ArgumentParser(prog="bench", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in _COMMANDS.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
    arguments = parser.parse_args([*flag_files.expand(argv[1:split])])
    _check_text(arguments)
    arguments.bazel_flags = argv[split + 1 :]
    return arguments


def call(arguments: argparse.Namespace) -> int:
    """Returns the exit code."""
    status: int = _COMMANDS[arguments.command].main(arguments, Bazel(arguments.bazel_flags))
    return status
