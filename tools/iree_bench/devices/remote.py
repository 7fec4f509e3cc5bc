"""A device whose files are its own, reached through nothing but a shell."""

import math
import re
import shlex
import signal
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from iree_bench.base import process
from iree_bench.base.errors import Interruption
from iree_bench.base.files import sha256
from iree_bench.devices.device import loadable_name
from iree_bench.devices.hardware import Hardware
from iree_bench.results.units import format_value

_KEPT_DAYS = 7
_KILLED = 128  # A shell adds the signal to this.


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


class Remote(Hardware):
    """Scripts start in the folder run.N. What was sent stays beside it in files/, by digest."""

    is_remote = True
    default_folder: ClassVar[str]

    def take(self) -> None:
        # Short, since a socket's path may have 107 bytes.
        self._local = tempfile.TemporaryDirectory(dir="/tmp")
        self.local_folder = Path(self._local.name)
        self.folder = self.settings.folder or self.default_folder
        super().take()

    def clean_up(self) -> None:
        super().clean_up()
        self._local.cleanup()

    def _free_bytes(self) -> float:
        available = re.search(r" ([0-9]+) +[0-9]+% ", self.shell("df -Pk ."))
        return int(available[1]) << 10 if available else math.inf  # Then a copy will tell.

    def _make_room(self, needed: int, keeping: Sequence[str]) -> None:
        if needed <= self._free_bytes():
            return
        others = " ".join(f"! -name {digest}" for digest in keeping)
        self.shell(f"find ../files -type f {others} -exec rm -f {{}} +")
        if needed > (free := self._free_bytes()):
            raise Interruption(
                f"The benchmark needs {format_value(needed, 'bytes')} more on {self.name}, and"
                f" {self.scratch.parent} has {format_value(free, 'bytes')} free.",
                "Free some space, or give the iree_device another folder.",
            )

    def _intact(self, digests: Sequence[str]) -> set[str]:
        """The digests whose files are on the device already. Long unused files are deleted."""
        names = " ".join(digests)
        listed = self.shell(
            f"cd ../files || exit\ntouch -c {names}\n"
            f"find . -type f -mtime +{_KEPT_DAYS} -exec rm -f {{}} +\n"
            f"sha256sum {names} 2>/dev/null\n:"
        )
        return {digest for digest in digests if f"{digest}  {digest}\n" in listed}

    def _send(self, file: Path, digest: str) -> None:
        script = f"""cat >partial && [ "$(sha256sum <partial | cut -c1-64)" = {digest} ] &&
chmod 755 partial && mv partial ../files/{digest} && exit
echo "The copy differs from the file." >&2; exit 1"""
        self.shell(script, reading=file)

    def put(self, files: Sequence[Path], spare_bytes: int = 0) -> list[Path]:
        digests = [sha256(file) for file in files]
        intact = self._intact(digests)
        absent = {d: file for d, file in zip(digests, files, strict=True) if d not in intact}
        self._make_room(spare_bytes + sum(each.stat().st_size for each in absent.values()), digests)
        for digest, file in absent.items():
            self._send(file, digest)
        # Under their own names, for error messages.
        links = [
            Path(digest[:12], loadable_name(file))
            for digest, file in zip(digests, files, strict=True)
        ]
        self.shell(
            " &&\n".join(
                f"mkdir -p {link.parent} && ln -sf ../../files/{digest} {_quoted(link)}"
                for digest, link in zip(digests, links, strict=True)
            )
        )
        return [self.scratch / link for link in links]

    def exists(self, files: Sequence[Path]) -> bool:
        return not self.shell("\n".join([":", *(f"[ -e {_quoted(f)} ] || echo no" for f in files)]))

    def fetch(self, files: Sequence[Path]) -> Path:
        for file in files:
            self.shell(f"cat {_quoted(file)}", writing=self.local_folder / file.name)
        return self.local_folder

    def run(
        self, command: process.Command, *, remedy: str, environment: Mapping[str, str] = {}
    ) -> process.Finished:
        words = [
            *(["env", *map("=".join, environment.items())] if environment else []),
            *(["taskset", f"{sum(1 << core for core in self.pinned):x}"] if self.pinned else []),
            *map(str, command),
        ]
        name = f"{Path(command[0]).name} on {self.name}"
        try:
            # With `exit`, the shell stays to turn a signal into a code that the client passes on.
            return self._watched(self._in_scratch(f"{shlex.join(words)}\nexit"), name, remedy)
        except process.ToolError as error:
            if error.status - _KILLED not in signal.valid_signals():
                raise
            said = "\n".join(error.summary)
            raise process.ToolError(name, _KILLED - error.status, said, remedy) from None
