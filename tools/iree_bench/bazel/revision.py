"""Checks another revision out, away from the user's work tree, which it only reads."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from iree_bench.base import files
from iree_bench.base.errors import UserError, say, shorten
from iree_bench.bazel import git
from iree_bench.bazel.client import working_directory, workspace_root

_SUBMODULE_MODE = "160000 "


def resolve(revision: str) -> str:
    try:
        name = f"{revision}^{{commit}}"
        return git.output(workspace_root(), "rev-parse", "--verify", "--end-of-options", name)
    except UserError as error:
        raise UserError(
            f"{shorten(revision)!r} is no commit here: {error.cause}",
            "Name one that this repository has. A shallow clone may have to fetch it.",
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


def _check_out(repository: Path, commit: str, copy: Path) -> None:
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
                _check_out(repository / path, entry.split()[1], copy / path)


def _link_settings(workspace: Path, copy: Path) -> None:
    """Untracked files such as user.bazelrc, which name the user's cache."""
    for name in git.output(workspace, "ls-files", "--others", "-z", ":(glob)*bazel*rc").split("\0"):
        if name and not (copy / name).exists():
            (copy / name).symlink_to(workspace / name)


@contextlib.contextmanager
def checked_out(commit: str) -> Iterator[tuple[Path, Path]]:
    """Yields where the user would stand in that commit, and an output base. Both are kept."""
    workspace = workspace_root().resolve()
    repository = Path(git.output(workspace, "rev-parse", "--show-toplevel"))
    kept = files.cache_folder("revisions", str(workspace))
    kept.mkdir(parents=True, exist_ok=True)
    with (kept / "lock").open("w") as lock:
        say(f"Checking out {commit[:12]} in {kept}")
        fcntl.flock(lock, fcntl.LOCK_EX)
        copy = _link_surroundings(repository, kept / "tree")
        _check_out(repository, commit, copy)
        folder = copy / working_directory().resolve().relative_to(repository)
        if not folder.is_dir():
            raise UserError(
                f"{commit[:12]} has no {folder.relative_to(copy)}.", "Start from a folder it has."
            )
        _link_settings(workspace, copy / workspace.relative_to(repository))
        yield folder, kept / "output"
