"""Builds and checks one side of `bench ab`."""

import argparse
import contextlib
import dataclasses
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from iree_bench.ab.interleaving import Side
from iree_bench.ab.staging import stage
from iree_bench.cli import revision
from iree_bench.cli.bazel import RULES, Bazel
from iree_bench.cli.collect import collect, run_files
from iree_bench.errors import UserError, listing, shorten
from iree_bench.results.merging import by_id, describe_commit
from iree_bench.run.plan import Plan

_COMPILERS = f"{RULES}compilers"
_VERSION = re.compile(r"\d+\.\d+(\.\d+)?")
# A build's target in //compilers, and the variable that names its folder.
_BUILDS = {"base": ("local_base", "IREE_BENCH_BASE_BUILD"), "new": ("local", "IREE_BENCH_BUILD")}


def add_arguments(parser: argparse.ArgumentParser, name: str) -> None:
    group = parser.add_argument_group(f"The {name} side", "Without these, it is your work tree.")
    group.add_argument(
        f"--{name}_flags",
        action="append",
        default=[],
        metavar="FLAGS",
        help="More iree-compile flags for every module. Write it with =.",
    )
    group.add_argument(
        f"--{name}_compiler",
        metavar="COMPILER",
        help="A release such as 3.13, the folder of a build of IREE, or an iree_toolchain's label.",
    )
    group.add_argument(f"--{name}_revision", metavar="REVISION", help="Of this git repository.")


def _release(version: str, bazel: Bazel) -> str:
    labels = bazel.output("query", f"kind(alias, {_COMPILERS}:all)").splitlines()
    known = [name for label in labels if _VERSION.fullmatch(name := label.rpartition(":")[2])]
    for name in (version, f"{version}.0"):
        if name in known:
            return f"{_COMPILERS}:{name}"
    raise UserError(
        f"IREE {version} isn't pinned here.",
        f"Use one of {listing(known)}, or declare it with iree.release and give its label.",
    )


def _compiler_flags(name: str, compiler: str, bazel: Bazel) -> list[str]:
    use = f"--{_COMPILERS}:use="
    if compiler.startswith(("@", "//")):
        return [use + compiler]
    if _VERSION.fullmatch(compiler):
        return [use + _release(compiler, bazel)]
    folder = Path(compiler).expanduser().absolute()
    if not folder.is_dir():
        raise UserError(
            f"{shorten(compiler)!r} is no release, label or folder.",
            f"Give --{name}_compiler such as 3.13, //tools:my_iree or ~/iree-build.",
        )
    target, variable = _BUILDS[name]
    return [f"{use}{_COMPILERS}:{target}", f"--repo_env={variable}={folder}"]


@dataclasses.dataclass(frozen=True)
class Choice:
    """What the command line says of one side."""

    name: str = dataclasses.field(compare=False)
    commit: str | None
    bazel_flags: Sequence[str]
    words: Sequence[str] = dataclasses.field(compare=False)

    @classmethod
    def of(cls, name: str, arguments: argparse.Namespace, bazel: Bazel) -> "Choice":
        given = {key: vars(arguments)[f"{name}_{key}"] for key in ("flags", "compiler", "revision")}
        try:
            flags = [flag for text in given["flags"] for flag in shlex.split(text)]
        except ValueError as error:
            raise UserError(
                f"--{name}_flags can't be read: {error}.", "Mend its quotes."
            ) from error
        bazel_flags = [f"--{_COMPILERS}:flag={flag}" for flag in flags]
        if compiler := given["compiler"]:
            bazel_flags += _compiler_flags(name, compiler, bazel)
        commit = None if given["revision"] is None else revision.resolve(given["revision"])
        words = [compiler and f"compiler {compiler}", shlex.join(flags)]
        return cls(name, commit, bazel_flags, [each for each in words if each])

    def describe(self, side: Side) -> str:
        stamped = next(iter(side.results.values()))
        commit = [describe_commit(stamped)] if stamped.commit else []
        return ", ".join([*commit, *self.words]) or "the work tree"


def prepare(choice: Choice, targets: Sequence[str], bazel: Bazel, scratch: Path) -> Side:
    bazel = dataclasses.replace(bazel, flags=[*bazel.flags, *choice.bazel_flags])
    with contextlib.ExitStack() as stack:
        if choice.commit:
            folder, output_base = stack.enter_context(revision.checked_out(choice.commit))
            bazel = Bazel(bazel.flags, folder, [f"--output_base={output_base}"])
            stack.callback(bazel.shut_down)
        results = by_id(collect(bazel, targets)[1])
        timed = {
            str(result.target): result
            for result in results.values()
            if result.status == "ok" and "latency" in result.metrics
        }
        timers = {}
        for paths in run_files(bazel, [*timed]):
            checked = timed[Plan.read(paths["plan"]).target]
            timers[checked.id] = stage(paths, checked, scratch)
    return Side(results, timers)
