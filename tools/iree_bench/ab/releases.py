"""Finds any release of IREE that pip has, and records its checksums when it is first used."""

import functools
import platform
import re
import tempfile
from pathlib import Path

import msgspec

from iree_bench.base import files, process
from iree_bench.base.errors import UserError, listing, say, shorten
from iree_bench.bazel.client import RULES, Bazel

VERSION = re.compile(r"\d+\.\d+(\.\d+)?(rc\d+)?")

_PACKAGES = ("iree-base-compiler", "iree-base-runtime")
# The wheels that bench_rules/private/repos/compilers.bzl takes.
_WHEELS = [
    "--disable-pip-version-check",
    "--only-binary=:all:",
    "--python-version=3.12",
    f"--platform=manylinux_2_28_{platform.machine()}",
]
_CHECK_THE_INDEX = "Check the package index that pip is set to use."


class _PipSettings(msgspec.Struct):
    python: str
    environment: dict[str, str]


class Pin(msgspec.Struct):
    """The attributes of an iree.release."""

    version: str
    compiler_sha256: str
    runtime_sha256: str


def _pin_file(version: str) -> Path:
    return files.cache_folder("releases", platform.machine()) / f"{version}.json"


class Releases:
    def __init__(self, bazel: Bazel) -> None:
        self._bazel = bazel

    @functools.cached_property
    def _pip_settings(self) -> _PipSettings:
        exit_code, built = self._bazel.build([f"{RULES}tools/locks:pip"])
        if exit_code:
            raise UserError("The rules' pip can't be found.", "Bazel's error is above.")
        return files.read_json(built.files[0].with_name("settings.json"), _PipSettings)

    def _pip(self, *arguments: str) -> str:
        settings = self._pip_settings
        command = [settings.python, "-E", "-P", "-m", "pip", *arguments, *_WHEELS]
        return process.run(
            command, name="pip", environment=settings.environment, remedy=_CHECK_THE_INDEX
        ).stdout

    @functools.cached_property
    def declared(self) -> list[str]:
        """Those that have a target in //compilers."""
        labels = self._bazel.output("query", f"kind(alias, {RULES}compilers:all)").splitlines()
        return [name for label in labels if VERSION.fullmatch(name := label.rpartition(":")[2])]

    @functools.cached_property
    def offered(self) -> list[str]:
        """Oldest first. Nightly builds are among them if pip is set to find those."""
        printed = self._pip("index", "versions", "--pre", _PACKAGES[0])
        listed = printed.partition("Available versions:")[2].partition("\n")[0]
        return [*filter(VERSION.fullmatch, reversed(listed.replace(",", " ").split()))]

    def resolve(self, version: str) -> str:
        """Completes 3.13 to 3.13.0. It needs no network for a release that has been used."""
        spellings = [version, f"{version}.0"] if VERSION.fullmatch(version) else []
        known = [each for each in spellings if each in self.declared or _pin_file(each).exists()]
        if found := known or [each for each in spellings if each in self.offered]:
            return found[0]
        raise UserError(
            f"pip has no IREE {shorten(version)}.", f"Use one of {listing(reversed(self.offered))}."
        )

    def _checksum(self, package: str, version: str) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            self._pip("download", "--no-deps", f"--dest={scratch}", f"{package}=={version}")
            return files.sha256(*Path(scratch).iterdir())

    def pin(self, version: str) -> Pin:
        """Bazel refuses any later download that has other checksums."""
        if not (file := _pin_file(version)).exists():
            say(f"Downloading IREE {version}, to record its checksums in {file}")
            pin = Pin(version, *(self._checksum(package, version) for package in _PACKAGES))
            file.parent.mkdir(parents=True, exist_ok=True)
            files.write_json(file, pin)
        try:
            return files.read_json(file, Pin)
        except msgspec.DecodeError as error:
            raise UserError(f"{file} is damaged: {error}.", "Delete it.") from error
