"""Runs Bazel where the user stands."""

import dataclasses
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench.cli import events
from iree_bench.errors import UserError

RULES = "@rules_iree_bench//"
BENCHMARK_KIND = "iree_benchmark_test"

# What `bazel run` set for this program, and would mislead the ones that Bazel starts.
_OWN_VARIABLES = ("PYTHONPATH", "PYTHONSAFEPATH", "RUNFILES_DIR", "RUNFILES_MANIFEST_FILE")
_CACHE_FAILED = 39
_QUIET = ["--ui_event_filters=-info", "--noshow_progress"]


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
    """Its other one, which has the device's tools, and can't be built without the device."""
    return f"{benchmark}.run"


@dataclasses.dataclass(frozen=True)
class Bazel:
    flags: Sequence[str] = ()  # The user's, for build and test.
    folder: Path = dataclasses.field(default_factory=working_directory)
    startup_options: Sequence[str] = ()

    def _call(
        self, arguments: Sequence[str], stdout: int, stderr: int | None = None
    ) -> subprocess.CompletedProcess[str]:
        # bazelisk puts the Bazel that started this program first on PATH.
        program = shutil.which("bazel") or shutil.which("bazelisk")
        if not program:
            raise UserError("Bazel isn't on PATH.", "Start this through bazelw or bazelisk.")
        return subprocess.run(
            [program, *self.startup_options, *arguments],
            cwd=self.folder,
            env=bazel_environment(),
            stdout=stdout,
            stderr=stderr,
            text=True,
            check=False,
        )

    def output(self, *arguments: str) -> str:
        """What a command such as query prints."""
        finished = self._call([*arguments, *_QUIET], subprocess.PIPE)
        if finished.returncode:
            raise UserError(f"bazel {arguments[0]} failed.", "Its error is above.")
        return finished.stdout.strip()

    def complaints(self, *arguments: str) -> str:
        """The warnings and errors of a command that may fail."""
        return self._call([*arguments, *_QUIET, "--color=no"], 2, subprocess.PIPE).stderr

    def locator(self) -> Callable[[str], Path]:
        """Finds a file by its path from the execution root."""
        root = Path(self.output("info", "execution_root"))
        # The execution root's own links to repositories last only until the next build.
        return lambda path: (root.parents[1] if path.startswith("external/") else root) / path

    def run_tool(self, label: str, *arguments: str) -> int:
        """Builds and runs a program, and returns its exit code, or Bazel's."""
        quiet = ["--ui_event_filters=-info", "--show_result=0"]
        return self._call(["run", *quiet, *self.flags, label, "--", *arguments], 2).returncode

    def shut_down(self) -> None:
        self._call(["shutdown"], 2)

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
            # The second try is bazelw's too, which says why.
            for remedy in ([], ["--remote_download_outputs=all"]):
                # To stderr, which leaves stdout to this program's answer.
                exit_code = self._call([*arguments, *remedy, "--", *targets], stdout=2).returncode
                if exit_code != _CACHE_FAILED:
                    break
            return exit_code, events.parse(stream.read_bytes())
