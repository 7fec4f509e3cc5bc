"""Reads Bazel's target patterns."""

import os
import posixpath
from collections.abc import Iterable

from iree_bench.bazel.client import working_directory, workspace_root


def _as_path(label: str, here: str) -> str:
    """Bazel takes //a:b and a/b for one target. The repository is left out: it has two names."""
    _, is_absolute, inside = label.partition("//")
    package, has_colon, name = (inside if is_absolute else label).partition(":")
    if is_absolute and not has_colon:
        name = posixpath.basename(package)
    return posixpath.normpath(posixpath.join("" if is_absolute else here, package, name))


def named_alone(patterns: Iterable[str], labels: Iterable[str]) -> list[str]:
    """Those of the labels that a pattern names by itself, and not through a suite or a wildcard."""
    here = os.path.relpath(working_directory(), workspace_root())
    patterns = [each for each in patterns if not each.startswith("-")]
    paths = {_as_path(each, here) for each in patterns}
    # A relative path may be that of a package, too.
    paths |= {_as_path(f"{x}:{posixpath.basename(x)}", here) for x in patterns if ":" not in x}
    return [label for label in labels if _as_path(label, here) in paths]
