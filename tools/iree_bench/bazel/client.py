"""Runs Bazel where the user stands."""

import contextlib
import dataclasses
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base.errors import UserError
from iree_bench.bazel import events

RULES = "@rules_iree_bench//"
BENCHMARK_KIND = "iree_benchmark_test"
MODULE_KINDS = ("iree_cc_library", "iree_failing_module", "iree_module", "iree_module_or_library")

# What `bazel run` set for this program, and would mislead the ones that Bazel starts.
_OWN_VARIABLES = ("PYTHONPATH", "PYTHONSAFEPATH", "RUNFILES_DIR", "RUNFILES_MANIFEST_FILE")
_CACHE_FAILED = 39
_QUIET = ["--ui_event_filters=-info", "--noshow_progress"]
_STDERR = 2


class OutOfTime(Exception):  # noqa: N818
    """Bazel was stopped at the deadline."""


def working_directory() -> Path:
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."))


def workspace_root() -> Path:
    return Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "."))


def bazel_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OWN_VARIABLES}


def plan_label(benchmark: str) -> str:
    """The helper target that iree_benchmark declares."""
    return f"{benchmark}.plan"


def run_label(benchmark: str) -> str:
    """The other helper target. It has the device's tools, so it can't be built without them."""
    return f"{benchmark}.run"


@dataclasses.dataclass(frozen=True)
class Bazel:
    flags: Sequence[str] = ()  # The user's, for build and test.
    folder: Path = dataclasses.field(default_factory=working_directory)
    startup_options: Sequence[str] = ()
    log: Path | None = None  # Otherwise stderr, which leaves stdout to this program's answer.
    deadline: float | None = None  # As time.monotonic counts.

    def _call(
        self, arguments: Sequence[str], stdout: int | None = None, stderr: int | None = None
    ) -> subprocess.CompletedProcess[str]:
        # bazelw and bazelisk put the Bazel that started this program first on PATH.
        program = shutil.which("bazel") or shutil.which("bazelisk")
        if not program:
            raise UserError("Bazel isn't on PATH.", "Start this through bazelw or bazelisk.")
        command = [program, *self.startup_options, *arguments]
        with contextlib.ExitStack() as stack:
            shown = stack.enter_context(self.log.open("a")).fileno() if self.log else _STDERR
            client = subprocess.Popen(
                command,
                cwd=self.folder,
                env=bazel_environment(),
                stdout=stdout or shown,
                stderr=stderr or shown,
                text=True,
            )
            stack.enter_context(client)
            left = None if self.deadline is None else max(self.deadline - time.monotonic(), 0)
            try:
                printed = client.communicate(timeout=left)
            except subprocess.TimeoutExpired:
                raise OutOfTime from None
            finally:
                if client.poll() is None:
                    client.terminate()  # It has the server end its actions, and waits for that.
                    client.communicate()
        return subprocess.CompletedProcess(command, client.returncode, *printed)

    def output(self, *arguments: str) -> str:
        """What a command such as query prints."""
        finished = self._call([*arguments, *_QUIET], subprocess.PIPE)
        if finished.returncode:
            raise UserError(f"bazel {arguments[0]} failed.", "Its error is above.")
        return finished.stdout.strip()

    def kinds(self, expression: str) -> dict[str, str]:
        """The rule of each target that a query finds."""
        lines = self.output("query", expression, "--output=label_kind").splitlines()
        return {label: kind for kind, _, label in (line.split(" ", 2) for line in lines)}

    def complaints(self, *arguments: str) -> str:
        """The warnings and errors of a command that may fail."""
        return self._call([*arguments, *_QUIET, "--color=no"], stderr=subprocess.PIPE).stderr

    def execution_root(self) -> Path:
        return Path(self.output("info", "execution_root"))

    def run_tool(self, label: str, *arguments: str) -> int:
        """Builds and runs a program, and returns its exit code, or Bazel's."""
        quiet = ["--ui_event_filters=-info", "--show_result=0"]
        return self._call(["run", *quiet, *self.flags, label, "--", *arguments]).returncode

    def shut_down(self) -> None:
        self._call(["shutdown"])

    def repository_cache(self) -> Path | None:
        folder = self.output("info", "repository_cache")
        return Path(folder) if Path(folder).is_absolute() else None

    def build(self, targets: Sequence[str], *options: str) -> tuple[int, events.Events]:
        """Builds files for this program to read, so they can't be left in a remote cache."""
        flags = [*_QUIET, "--show_result=0", *self.flags, "--remote_download_outputs=toplevel"]
        return dataclasses.replace(self, flags=flags).observe("build", targets, *options)

    def observe(
        self, command: str, targets: Sequence[str], *options: str
    ) -> tuple[int, events.Events]:
        """Builds or tests, and returns Bazel's exit code and what it did."""
        with tempfile.TemporaryDirectory() as scratch:
            stream = Path(scratch, "events.json")
            stream.touch()
            arguments = [
                command,
                *options,
                *self.flags,
                f"--build_event_json_file={stream}",
                "--nobuild_event_json_file_path_conversion",
            ]
            # bazelw makes the same second try, and says why.
            for remedy in ([], ["--remote_download_outputs=all"]):
                exit_code = self._call([*arguments, *remedy, "--", *targets]).returncode
                if exit_code != _CACHE_FAILED:
                    break
            return exit_code, events.parse(stream.read_bytes())
