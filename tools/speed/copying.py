"""Copies this repository as a clone would have it, with the changes not yet committed."""

import shutil
from pathlib import Path

_IGNORED = [".bazeliskrc", ".git", "MODULE.bazel.lock", "__pycache__", "bazel-*", "user.bazelrc"]


def copy_checkout(source: Path, destination: Path) -> None:
    shutil.copytree(source, destination, ignore=shutil.ignore_patterns(*_IGNORED))
