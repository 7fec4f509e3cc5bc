"""Runs git."""

import datetime
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from iree_bench.base.errors import UserError, shorten

# A git hook sets these, and they would point every command at the user's own repository.
_LOCATIONS = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")


class Head(NamedTuple):
    commit: str
    committed_at: datetime.datetime
    dirty: bool


def output(folder: Path, *arguments: str, remedy: str = "Fix that, and run again.") -> str:
    if not folder.is_dir():
        raise UserError(f"{folder} is no folder.", remedy)
    try:
        finished = subprocess.run(
            # Or `status` would write to the index.
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in _LOCATIONS},
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise UserError(f"git can't be started: {error.strerror}.", "Install it.") from error
    if finished.returncode:
        said = shorten(os.fsdecode(finished.stderr))
        raise UserError(f"git {shorten(' '.join(arguments))} failed: {said}", remedy)
    return os.fsdecode(finished.stdout).removesuffix("\n")


def head(folder: Path) -> Head | None:
    """What is checked out, if the folder is in a repository that has a commit."""
    try:
        seconds, commit = output(folder, "rev-list", "--timestamp", "-1", "HEAD", "--").split()
        changes = output(folder, "status", "--porcelain", "--untracked-files=no")
    except UserError:
        return None
    return Head(commit, datetime.datetime.fromtimestamp(int(seconds), datetime.UTC), bool(changes))
