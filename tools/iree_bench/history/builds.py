"""What a result says about its compiler, and about everything else that went into its module."""

import contextlib
import datetime
import hashlib
import re
import shlex
from typing import NamedTuple

import msgspec

from iree_bench.results.schema import Result

# As in "3.14.0rc20261115 @ 5332c68...". A release is its last candidate, and reports itself so.
_VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)(?:rc(\d{8}))?(?= |$)")
_COMMIT = re.compile(r"(?:^|@ )([0-9a-f]{7,64})$")
_CHOICE = re.compile(r"--@rules_iree_bench//compilers:use=|--repo_env=")
_LOCAL_BUILD = re.compile(r"//compilers:local(_base)?\b")


class Build(NamedTuple):
    """A row of the store's table `builds`."""

    target: str | None
    compiler: str
    compiler_time: float  # Of its commit, of its release, or else of its first known use.
    release: str | None  # The version by which pip knows it.
    compiler_flags: str  # The Bazel flags that chose it, quoted for a shell.
    other_flags: str  # Those that chose a preset or added compile flags.
    inputs: str  # A digest of the model and the flags.

    @property
    def compiler_commit(self) -> str | None:
        found = _COMMIT.search(self.compiler)
        return found[1] if found else None

    @property
    def compiler_name(self) -> str:
        return self.release or (self.compiler_commit or "")[:12] or self.compiler

    @property
    def compiler_version(self) -> tuple[int, ...] | None:
        found = _VERSION.match(self.compiler)
        return tuple(map(int, found.groups()[:3])) if found else None


def _release(result: Result, compiler: str) -> str | None:
    version, runtime = _VERSION.match(compiler), result.versions.get("runtime", "")
    if not version or _LOCAL_BUILD.search(" ".join(result.flags.get("bazel", []))):
        return None
    # Only the runtime's version, which is its wheel's, tells a nightly build from a release.
    return runtime if runtime == version[0] else ".".join(version.groups()[:3])


def _release_time(compiler: str) -> float | None:
    with contextlib.suppress(ValueError):
        if (version := _VERSION.match(compiler)) and version[4]:
            return datetime.datetime.fromisoformat(f"{version[4]}T00Z").timestamp()
    return None


def describe(result: Result, compiler_time: float | None, added_time: float) -> Build:
    compiler, bazel = result.versions.get("compiler", "unknown"), result.flags.get("bazel", [])
    used = result.compiled_at.timestamp() if result.compiled_at else added_time
    flags = {stage: words for stage, words in result.flags.items() if stage != "bazel" and words}
    model = result.digests.get("source"), result.versions.get("importer")
    inputs = msgspec.json.encode(
        [model, flags, result.preset and result.preset.name], order="sorted"
    )
    return Build(
        result.target,
        compiler,
        compiler_time or _release_time(compiler) or used,
        None if compiler_time else _release(result, compiler),
        shlex.join(filter(_CHOICE.match, bazel)),
        shlex.join(flag for flag in bazel if not _CHOICE.match(flag)),
        hashlib.sha256(inputs).hexdigest()[:16],
    )
