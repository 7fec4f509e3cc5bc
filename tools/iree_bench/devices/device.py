"""What a benchmark needs of the place where it runs."""

import abc
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench.base import process


def loadable_name(file: Path) -> str:
    """IREE takes an @ for the end of a module's path."""
    return file.name.replace("@", "_")


class Device(abc.ABC):
    """The default methods suit a device that shares this machine's files."""

    scratch: Path  # A folder on the device, for outputs.

    def probe(self) -> None:  # noqa: B027
        """Raises a UserError if it can't run the platform's modules."""

    def put(self, files: Sequence[Path], spare_bytes: int = 0) -> list[Path]:
        """Where the files are on the device, which then still has room for `spare_bytes`."""
        return [
            self._linked(file) if file.suffix == ".vmfb" and "@" in str(file) else file
            for file in files
        ]

    def _linked(self, file: Path) -> Path:
        link = Path(tempfile.mkdtemp(dir=self.scratch), loadable_name(file))
        link.symlink_to(file.absolute())
        return link

    @abc.abstractmethod
    def run(self, command: process.Command, *, remedy: str) -> process.Finished:
        """Like process.run."""

    def stream(self, program: Path, given: Path, progress: Callable[[int], str]) -> Path:
        """Runs a program on a file of this machine, and returns one that has what it wrote.

        `progress` tells from the number of bytes so far how far it has got.
        """
        made, there = self.scratch / "made", self.put([program, given])
        self.run(["sh", "-c", 'exec "$0" <"$1" >"$2"', *there, made], remedy="")
        return self.fetch([made]) / made.name

    def exists(self, files: Sequence[Path]) -> bool:
        return all(file.exists() for file in files)

    def fetch(self, files: Sequence[Path]) -> Path:
        """A folder on this machine that holds these files of `scratch`."""
        return self.scratch

    def clean_up(self) -> None:  # noqa: B027
        """Ends what still runs, and undoes what was changed."""


class Unlocked(Device):
    """This machine, for a run that isn't timed and so needs neither a lock nor cores of its own."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    def run(self, command: process.Command, *, remedy: str) -> process.Finished:
        return process.run(command, remedy=remedy)
