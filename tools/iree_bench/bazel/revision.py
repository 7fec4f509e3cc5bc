"""Checks another revision out, away from the user's work tree, which it only reads."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from iree_bench.base import files
from iree_bench.base.errors import Interruption, UserError, say, shorten
from iree_bench.bazel import git
from iree_bench.bazel.client import RULES, Bazel, working_directory, workspace_root

_SUBMODULE_MODE = "160000 "
# Rules that describe a benchmark as contracts/benchmark.py reads it have a target of this name.
_RULES_MARKER = "descriptions_v2"


def resolve(revision: str, repository: Path | None = None) -> str:
    """The repository defaults to the workspace's."""
    try:
        arguments = "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        return git.output(repository or workspace_root(), *arguments)
    except UserError as error:
        where = f"in {repository}" if repository else "here"
        raise UserError(
            f"{shorten(revision)!r} is no commit {where}: {error.cause}",
            "Name one that the repository has. A shallow clone may have to fetch it.",
        ) from error


def _link_surroundings(repository: Path, tree: Path) -> Path:
    """Returns the checkout's place among links, so that a path such as ../rules still works."""
    copy = tree
    for folder, next_name in zip(reversed(repository.parents), repository.parts[1:], strict=True):
        copy.mkdir(exist_ok=True)
        with contextlib.suppress(PermissionError):
            for neighbour in folder.iterdir():
                if neighbour.name != next_name and not os.path.lexists(copy / neighbour.name):
                    (copy / neighbour.name).symlink_to(neighbour)
        copy /= next_name
    return copy


def check_out(repository: Path, commit: str, copy: Path) -> None:
    """Touches only the files that differ from the copy's last commit, as a rebuild needs."""
    remedy = f"Check that {repository} has that commit, or delete {copy}."
    copy.mkdir(parents=True, exist_ok=True)
    git.output(copy, "init", "--quiet", remedy=remedy)
    fetch = ["fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules"]
    git.output(copy, *fetch, repository.as_uri(), commit, remedy=remedy)
    # Where Git LFS has the files already.
    shared = repository / git.output(repository, "rev-parse", "--git-common-dir") / "lfs"
    checkout = ["checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit]
    git.output(copy, "-c", f"lfs.storage={shared}", *checkout, remedy=remedy)
    git.output(copy, "clean", "-ffdxq", remedy=remedy)
    for entry in git.output(copy, "ls-files", "--stage", "-z").split("\0"):
        if entry.startswith(_SUBMODULE_MODE):
            path = entry.partition("\t")[2]
            if (repository / path / ".git").exists():
                check_out(repository / path, entry.split()[1], copy / path)


def _link_settings(workspace: Path, copy: Path) -> None:
    """Untracked files such as user.bazelrc, which name the user's cache."""
    for name in git.output(workspace, "ls-files", "--others", "-z", ":(glob)*bazel*rc").split("\0"):
        if name and not (copy / name).exists():
            (copy / name).symlink_to(workspace / name)


def with_our_rules(bazel: Bazel) -> Bazel:
    """Refuses other rules. A workspace that doesn't even load passes, so a search can skip it."""
    try:
        labels = bazel.output("query", f"{RULES}bench_rules/private:all").split()
    except UserError:
        return bazel
    if not any(label.endswith(f":{_RULES_MARKER}") for label in labels):
        raise Interruption(
            "The rules of that revision are too old, or too new, for this `bench`.",
            "Choose a revision that has the same rules. Or save each revision's results with its"
            " own `bench run --output`, and use `bench compare`.",
        )
    return bazel


class Checkout:
    """A second copy of the workspace, and its output base. Both are kept for the next command."""

    def __init__(self, kept: Path) -> None:
        self._workspace = workspace_root().resolve()
        self._repository = Path(git.output(self._workspace, "rev-parse", "--show-toplevel"))
        self._copy = _link_surroundings(self._repository, kept / "tree")
        self._startup_options = [f"--output_base={kept / 'output'}"]
        self._root = self._copy / self._workspace.relative_to(self._repository)

    def at(self, commit: str, flags: Sequence[str]) -> Bazel:
        """Moves to the commit. The Bazel that it returns stands where the user would."""
        check_out(self._repository, commit, self._copy)
        inside = working_directory().resolve().relative_to(self._repository)
        if not (self._copy / inside).is_dir():
            raise UserError(f"{commit[:12]} has no {inside}.", "Start from a folder it has.")
        _link_settings(self._workspace, self._root)
        return Bazel(flags, self._copy / inside, self._startup_options)

    def shut_down(self) -> None:
        if self._root.is_dir():
            Bazel(folder=self._root, startup_options=self._startup_options).shut_down()


@contextlib.contextmanager
def checkout() -> Iterator[Checkout]:
    kept = files.cache_folder("revisions", str(workspace_root().resolve()))
    with files.locked(kept):
        say(f"Revisions are checked out in {kept}")
        held = Checkout(kept)
        try:
            yield held
        finally:
            held.shut_down()
