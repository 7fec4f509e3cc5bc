"""Builds and checks one side of `bench ab`."""

import contextlib
import dataclasses
import hashlib
import os
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from iree_bench.ab import compilers
from iree_bench.ab.interleaving import Side
from iree_bench.ab.releases import Releases
from iree_bench.base import files
from iree_bench.base.errors import UserError
from iree_bench.bazel import revision
from iree_bench.bazel.client import RULES, Bazel
from iree_bench.bazel.collect import collect, timed_runs
from iree_bench.contracts.running import Run
from iree_bench.results.merging import by_id, by_target, describe_commit
from iree_bench.results.schema import Result

_COMPILERS = f"{RULES}compilers"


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
        bazel_flags += compilers.flags(name, compiler, Releases(bazel)) if compiler else []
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


def _link(source: Path, copy: Path) -> None:
    """Bazel replaces a file and never rewrites it, so on one disk a link is as good as a copy."""
    try:
        copy.hardlink_to(source.resolve())
    except OSError:
        shutil.copy(source, copy)


def _copied(
    source: Path, folder: Path, copy_file: Callable[[Path, Path], object] = shutil.copy
) -> Path:
    """Copies it once, however many benchmarks share it."""
    copy = folder / hashlib.sha256(os.fsencode(source)).hexdigest()[:16] / source.name
    if not copy.exists():
        copy.parent.mkdir(parents=True)
        (shutil.copytree if source.is_dir() else copy_file)(source, copy)
    return copy


def stage(run: Run, checked: Result, folder: Path) -> Run:
    """Returns a run of copies in `folder`, since the next build may replace Bazel's files."""
    names = "vmfb", "metadata", "run_module", "benchmark_module", "caller"
    copies = {x: _copied(path, folder) for x in names if (path := getattr(run.module, x))}
    for digest, name in {"module": "vmfb", "runtime": "benchmark_module"}.items():
        if files.sha256(copies[name]) != checked.digests[digest]:
            raise UserError(
                f"The {digest} of {checked.target} changed after it was checked.",
                "Run again, and change neither the workspace nor the compiler meanwhile.",
            )
    parameters = [_copied(each, folder, _link) for each in run.module.parameters]
    run = run.with_module(**copies, parameters=parameters)
    return msgspec.structs.replace(run, reference=_copied(run.reference, folder))


def check(
    bazel: Bazel, targets: Sequence[str], scratch: Path
) -> tuple[list[Result], dict[str, Run]]:
    """Tests the targets. Returns their results and, by target, what can time them again."""
    results = collect(bazel, targets)
    # The rules record the compiler's label, which means nothing without its variable.
    variables = [flag for flag in bazel.flags if flag.startswith(compilers.VARIABLE_FLAG)]
    for result in results:
        if "bazel" in result.flags:
            result.flags["bazel"] += variables
    runs = timed_runs(bazel, by_target(results).values())
    return results, {run.target: stage(run, checked, scratch) for checked, run in runs}


@contextlib.contextmanager
def opened(choice: Choice, bazel: Bazel) -> Iterator[Bazel]:
    """The Bazel that builds the side. An error inside the block says which side that was."""
    flags = [*bazel.flags, *choice.bazel_flags]
    try:
        if choice.commit:
            with revision.checkout() as checkout:
                yield revision.with_our_rules(checkout.at(choice.commit, flags))
        else:
            yield dataclasses.replace(bazel, flags=flags)
    except UserError as error:
        raise UserError(f"On the {choice.name} side: {error.cause}", error.remedy) from error


def prepare(bazel: Bazel, targets: Sequence[str], scratch: Path) -> Side:
    listed, runs = check(bazel, targets, scratch)
    return Side.of(by_id(listed), runs)
