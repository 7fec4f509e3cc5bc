"""Builds and checks one side of `bench ab`."""

import contextlib
import dataclasses
import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from iree_bench.ab.interleaving import Side
from iree_bench.base import files
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.bazel import revision
from iree_bench.bazel.client import RULES, Bazel
from iree_bench.bazel.collect import collect, timed_runs
from iree_bench.contracts.benchmark import Run
from iree_bench.harness.timer import Timer
from iree_bench.results.merging import by_id, describe_commit
from iree_bench.results.schema import Result

_COMPILERS = f"{RULES}compilers"
_VERSION = re.compile(r"\d+\.\d+(\.\d+)?")
# A build's target in //compilers, and the variable that names its folder.
_BUILDS = {"base": ("local_base", "IREE_BENCH_BASE_BUILD"), "new": ("local", "IREE_BENCH_BUILD")}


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
    """How one side differs from the work tree."""

    name: str = dataclasses.field(compare=False)
    commit: str | None
    bazel_flags: Sequence[str]
    words: Sequence[str] = dataclasses.field(compare=False)

    @classmethod
    def of(
        cls,
        name: str,
        bazel: Bazel,
        flags: list[str],
        compiler: str | None,
        commit: str | None,
        preset: str | None = None,
    ) -> "Choice":
        try:
            flags = [flag for text in flags for flag in shlex.split(text)]
        except ValueError as error:
            raise UserError(f"--{name}_flags can't be read: {error}.", "Fix its quotes.") from error
        bazel_flags = [f"--{_COMPILERS}:flag={flag}" for flag in flags]
        bazel_flags += _compiler_flags(name, compiler, bazel) if compiler else []
        bazel_flags += [f"--{_COMPILERS}:preset={preset}"] if preset else []
        words = [
            compiler and f"compiler {compiler}",
            preset and f"preset {preset}",
            shlex.join(flags),
        ]
        commit = None if commit is None else revision.resolve(commit)
        return cls(name, commit, bazel_flags, [each for each in words if each])

    def describe(self, side: Side) -> str:
        stamped = next(iter(side.results.values()))
        commit = [describe_commit(stamped)] if stamped.commit else []
        return ", ".join([*commit, *self.words]) or "the work tree"


def _copied(source: Path, folder: Path) -> Path:
    """Copies it once, however many benchmarks share it."""
    copy = folder / hashlib.sha256(os.fsencode(source)).hexdigest()[:16] / source.name
    if not copy.exists():
        copy.parent.mkdir(parents=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, copy)
    return copy


def stage(run: Run, checked: Result, folder: Path) -> Timer:
    """Returns a timer for copies in `folder`, since the next build may replace Bazel's files."""
    needed = ("vmfb", "reference", "run_module", "benchmark_module")
    copies = {name: _copied(getattr(run, name), folder) for name in needed}
    for digest, name in {"module": "vmfb", "runtime": "benchmark_module"}.items():
        if files.sha256(copies[name]) != checked.digests[digest]:
            raise UserError(
                f"The {digest} of {checked.target} changed after it was checked.",
                "Run again, and change neither the workspace nor the compiler meanwhile.",
            )
    return Timer.of(msgspec.structs.replace(run, **copies))


def prepare(choice: Choice, targets: Sequence[str], bazel: Bazel, scratch: Path) -> Side:
    bazel = dataclasses.replace(bazel, flags=[*bazel.flags, *choice.bazel_flags])
    with contextlib.ExitStack() as stack:
        if choice.commit:
            folder, output_base = stack.enter_context(revision.checked_out(choice.commit))
            bazel = Bazel(bazel.flags, folder, [f"--output_base={output_base}"])
            stack.callback(bazel.shut_down)
        results = by_id(collect(bazel, targets))
        runs = timed_runs(bazel, results.values())
        timers = {checked.id: stage(run, checked, scratch) for checked, run in runs}
    return Side(results, timers)
