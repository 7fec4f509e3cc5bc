"""The three things to bisect over: the workspace's commits, IREE's releases, and IREE's commits."""

import abc
import contextlib
import dataclasses
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from iree_bench.ab import compilers
from iree_bench.ab.releases import VERSION, Releases
from iree_bench.base import files, process
from iree_bench.base.errors import Interruption, UserError, say, shorten
from iree_bench.bazel import git, revision
from iree_bench.bazel.client import Bazel, bazel_environment, workspace_root

_SWAP = "Give the older one as --good. If it got better since, add --improvement."


class Revision(NamedTuple):
    name: str  # A whole hash, or a version.
    title: str
    merged: str | None = None  # For a merge, the parent that the search didn't follow.


Builder = Callable[[Revision], Bazel]


def commits_between(repository: Path, good: str, bad: str) -> list[Revision]:
    """From one end to the other. At a merge, it follows the first parent that leads to `good`."""
    first, last = (revision.resolve(each, repository) for each in (good, bad))
    if first == last:
        raise UserError(f"Both ends are {first[:12]}.", "Give --good an older commit than --bad.")

    def listed(*selection: str) -> dict[str, tuple[list[str], str]]:
        lines = git.output(repository, "rev-list", "--format=%H %P%x00%s", *selection, "--")
        rows = [line.partition("\0") for line in lines.split("\n") if "\0" in line]
        return {hashes.split()[0]: (hashes.split()[1:], subject) for hashes, _, subject in rows}

    commits = listed("--ancestry-path", f"{first}..{last}") | listed("--no-walk", first)
    if last not in commits:
        raise UserError(f"{shorten(good)} is no ancestor of {shorten(bad)}.", _SWAP)
    path: list[Revision] = []
    current: str | None = last
    while current:
        parents, subject = commits[current]
        followed = next((each for each in parents if each in commits), None)
        merged = next((each for each in parents[::-1] if each != followed), None)
        path.append(Revision(current, f"{current[:12]} {shorten(subject)}", merged))
        current = followed
    return path[::-1]


@dataclasses.dataclass
class Revisions(abc.ABC):
    bazel: Bazel
    ordered: Sequence[Revision]  # From the good end to the bad one.
    repository: Path | None = None  # If they are commits.

    noun = "commit"
    is_cheap_to_revisit = True

    @abc.abstractmethod
    def building(self) -> contextlib.AbstractContextManager[Builder]:
        """Gives a function that readies a revision, and returns the Bazel that builds it."""

    @abc.abstractmethod
    def arguments(self) -> list[str]:
        """What tells `bench bisect` to go over this kind of revision."""

    def sides(self, base: Revision, new: Revision) -> list[str] | None:
        """What gives `bench diff` these two, if anything can."""
        return None

    def fork(self, first: str, second: str) -> str | None:
        """The last commit that two commits share."""
        with contextlib.suppress(UserError):
            return git.output(self.repository or Path(), "merge-base", first, second)
        return None

    def _with(self, flags: Sequence[str]) -> Bazel:
        return dataclasses.replace(self.bazel, flags=[*self.bazel.flags, *flags])


class WorkspaceCommits(Revisions):
    def __init__(self, bazel: Bazel, good: str, bad: str) -> None:
        super().__init__(bazel, commits_between(workspace_root(), good, bad), workspace_root())

    @contextlib.contextmanager
    def building(self) -> Iterator[Builder]:
        with revision.checkout() as checkout:
            yield lambda each: revision.with_our_rules(checkout.at(each.name, self.bazel.flags))

    def arguments(self) -> list[str]:
        return []

    def sides(self, base: Revision, new: Revision) -> list[str]:
        return [f"--base_revision={base.name[:12]}", f"--new_revision={new.name[:12]}"]


class IreeReleases(Revisions):
    noun = "release"

    def __init__(self, bazel: Bazel, good: str, bad: str) -> None:
        self._releases = Releases(bazel)
        offered = self._releases.offered
        ends = [self._releases.resolve(each) for each in (good, bad)]
        for version in ends:
            if version not in offered:
                raise UserError(f"pip no longer has IREE {version}.", "Name another release.")
        first, last = map(offered.index, ends)
        if first >= last:
            raise UserError(f"IREE {ends[0]} isn't older than {ends[1]}.", _SWAP)
        super().__init__(bazel, [Revision(x, f"IREE {x}") for x in offered[first : last + 1]])

    @contextlib.contextmanager
    def building(self) -> Iterator[Builder]:
        yield lambda each: self._with(compilers.release_flags("new", each.name, self._releases))

    def arguments(self) -> list[str]:
        return ["--over=releases"]

    def sides(self, base: Revision, new: Revision) -> list[str]:
        return [f"--base_compiler={base.name}", f"--new_compiler={new.name}"]


def _run_shell(command: str, folder: Path, environment: dict[str, str]) -> int:
    """Shows its output, since it may take an hour. A signal ends all that it started."""
    with subprocess.Popen(
        command,
        shell=True,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr.fileno(),
        process_group=0,
    ) as shell:
        try:
            return shell.wait()
        finally:
            if shell.returncode is None:
                os.killpg(shell.pid, signal.SIGTERM)


class IreeCommits(Revisions):
    is_cheap_to_revisit = False

    def __init__(self, bazel: Bazel, good: str, bad: str, checkout: Path, command: str) -> None:
        remedy = "Give --iree_checkout a clone of IREE."
        self._checkout = Path(git.output(checkout, "rev-parse", "--show-toplevel", remedy=remedy))
        self._command = command
        super().__init__(bazel, commits_between(self._checkout, good, bad), self._checkout)

    def _build(self, commit: str, kept: Path) -> Bazel:
        source, build = kept / "source", kept / "build"
        revision.check_out(self._checkout, commit, source)
        build.mkdir(exist_ok=True)
        environment = bazel_environment() | {"IREE_BENCH_BUILD": str(build)}
        status = _run_shell(self._command, source, environment)
        if status < 0:
            raise Interruption(f"--build_command {process.describe_ending(status)}.", "Run again.")
        if status:
            raise UserError(f"--build_command exited with {status}.", "Its output is above.")
        if not any(build.glob("*/iree-compile")):
            raise UserError(
                f"--build_command left no tools/iree-compile or bin/iree-compile in {build}.",
                'Have it build into "$IREE_BENCH_BUILD".',
            )
        return self._with(compilers.build_flags("new", build))

    @contextlib.contextmanager
    def building(self) -> Iterator[Builder]:
        kept = files.cache_folder("compilers", str(self._checkout))
        with files.locked(kept):
            say(f"IREE is checked out and built in {kept}")
            yield lambda each: self._build(each.name, kept)

    def arguments(self) -> list[str]:
        return [f"--iree_checkout={self._checkout}", f"--build_command={self._command}"]


def are_releases(good: str, bad: str) -> bool:
    """Whether both look like versions, and aren't tags or branches of the workspace."""
    if not (VERSION.fullmatch(good) and VERSION.fullmatch(bad)):
        return False
    with contextlib.suppress(UserError):
        return not (revision.resolve(good) and revision.resolve(bad))
    return True
