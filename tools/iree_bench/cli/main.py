"""The program `bench`. Whatever goes wrong in it ends in a short message and a true exit code."""

import argparse

from iree_bench.base import errors
from iree_bench.cli import streams

_BAD_INPUT = 2


def main() -> None:
    with errors.reported_for("bench", _BAD_INPUT), streams.guarded():
        # These take a second, in which a Ctrl-C would otherwise print a traceback.
        from absl import app

        from iree_bench.cli import commands

        def call(arguments: argparse.Namespace) -> int:
            with errors.reported_for(f"bench {arguments.command}", _BAD_INPUT):
                return commands.call(arguments)

        app.run(call, flags_parser=commands.parse)


if __name__ == "__main__":
    main()
