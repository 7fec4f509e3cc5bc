"""The Bazel flags that give a side its compiler."""

from pathlib import Path

import msgspec

from iree_bench.ab.releases import VERSION, Releases
from iree_bench.base.errors import UserError, shorten
from iree_bench.bazel.client import RULES

USE = f"--{RULES}compilers:use="
VARIABLE_FLAG = "--repo_env=IREE_BENCH_"


def _from_variable(side: str, target: str, variable: str, value: object) -> list[str]:
    """Each side has a target and a variable of its own, so that both sides stay built."""
    if side == "base":
        target, variable = f"{target}_base", f"BASE_{variable}"
    return [f"{USE}{RULES}compilers:{target}", f"{VARIABLE_FLAG}{variable}={value}"]


def release_flags(side: str, version: str, releases: Releases) -> list[str]:
    if version in releases.declared:
        return [f"{USE}{RULES}compilers:{version}"]
    pin = ",".join(msgspec.structs.astuple(releases.pin(version)))
    return _from_variable(side, "release", "RELEASE", pin)


def build_flags(side: str, folder: Path) -> list[str]:
    return _from_variable(side, "local", "BUILD", folder)


def flags(side: str, compiler: str, releases: Releases) -> list[str]:
    """`compiler` is a label, a version or a folder."""
    if compiler.startswith(("@", "//")):
        return [USE + compiler]
    if VERSION.fullmatch(compiler):
        return release_flags(side, releases.resolve(compiler), releases)
    folder = Path(compiler).expanduser().absolute()
    if not folder.is_dir():
        raise UserError(
            f"{shorten(compiler)!r} is no release, label or folder.",
            f"Give --{side}_compiler such as 3.13, //tools:my_iree or ~/iree-build.",
        )
    return build_flags(side, folder)
