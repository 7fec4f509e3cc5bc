"""Runs, compares, tunes and explains IREE benchmarks. Flags after a `--` go to Bazel."""

import argparse
import os
import signal
import sys

from absl import app
from absl.flags import argparse_flags

from iree_bench.base import errors
from iree_bench.bazel.client import Bazel, working_directory
from iree_bench.cli import (
    ab,
    add,
    comment,
    compare,
    doctor,
    explain,
    history,
    pin,
    report,
    run,
    tune,
)

# Each is a module with add_arguments and main. Its docstring is its help.
_IN_ORDER = run, compare, ab, tune, history, report, comment, explain, add, pin, doctor
_COMMANDS = {command.__name__.rpartition(".")[2]: command for command in _IN_ORDER}
_BAD_INPUT = 2


def _parse(argv: list[str]) -> argparse.Namespace:
    split = argv.index("--") if "--" in argv else len(argv)
    parser = argparse_flags.ArgumentParser(prog="bench", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in _COMMANDS.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
    return parser.parse_args(argv[1:split], argparse.Namespace(bazel_flags=argv[split + 1 :]))


def main(arguments: argparse.Namespace) -> None:
    with errors.reported_for(f"bench {arguments.command}", _BAD_INPUT):
        try:
            status = _COMMANDS[arguments.command].main(arguments, Bazel(arguments.bazel_flags))
            sys.stdout.flush()
        except BrokenPipeError:  # As under `| head`.
            os._exit(128 + signal.SIGPIPE)
        sys.exit(status)


if __name__ == "__main__":
    os.chdir(working_directory())
    app.run(main, flags_parser=_parse)
