"""The arguments that describe the two sides of `bench ab` and `bench diff`."""

import argparse
from collections.abc import Iterator

from iree_bench.ab.sides import Choice
from iree_bench.bazel.client import Bazel
from iree_bench.tables.presets import NO_PRESET, PRESETS

SIDES = ("base", "new")
_KEYS = ("flags", "compiler", "revision", "preset")


def _add_side(parser: argparse.ArgumentParser, name: str) -> None:
    group = parser.add_argument_group(f"The {name} side", "By default, it is your work tree.")
    group.add_argument(
        f"--{name}_flags",
        action="append",
        default=[],
        metavar="FLAGS",
        help="More iree-compile flags for every module. Write it with `=`.",
    )
    group.add_argument(
        f"--{name}_compiler",
        metavar="COMPILER",
        help="A release that pip has, such as 3.13, the folder of a build of IREE, or an"
        " iree_toolchain's label.",
    )
    group.add_argument(
        f"--{name}_preset",
        choices=[*PRESETS, NO_PRESET],
        help="The preset of every module, in place of its own.",
    )
    group.add_argument(f"--{name}_revision", metavar="REVISION", help="A git revision.")


def add(parser: argparse.ArgumentParser) -> None:
    for name in SIDES:
        _add_side(parser, name)


def choices(arguments: argparse.Namespace, bazel: Bazel) -> list[Choice]:
    return [
        Choice.of(name, bazel, *(vars(arguments)[f"{name}_{key}"] for key in _KEYS))
        for name in SIDES
    ]


def words(arguments: argparse.Namespace) -> Iterator[str]:
    """Those that were given, for another command."""
    for flag in (f"{name}_{key}" for name in SIDES for key in _KEYS):
        given = vars(arguments)[flag]
        values = given if isinstance(given, list) else [given]
        yield from (f"--{flag}={value}" for value in values if value)
