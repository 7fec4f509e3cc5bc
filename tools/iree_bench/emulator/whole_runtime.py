"""A user's own, cross-built runtime runs whole under QEMU."""

from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import UserError
from iree_bench.contracts.running import Run
from iree_bench.emulator.runner import Runner


def _root_of(sysroot: Sequence[Path]) -> Path:
    """The folder whose lib holds the dynamic loader. Bazel gives a directory, or its files."""
    for path in sysroot:
        for file in sorted(path.glob("lib*/*")) if path.is_dir() else [path]:
            if file.name.startswith(("ld-linux", "ld-musl")):
                return file.parents[1]
    raise UserError(
        "The sysroot has no dynamic loader.", "Give the folder, or files, that hold lib/ld-linux*."
    )


class WholeRuntimeRunner(Runner):
    def __init__(self, run: Run, scratch: Path) -> None:
        super().__init__(run, scratch)
        if run.emulator.sysroot:
            self.qemu_command += ["-L", str(_root_of(run.emulator.sysroot).absolute())]

    def run(self, command: process.Command, *, remedy: str) -> process.Finished:
        return process.run(
            [*self.qemu_command, *command],
            name=f"{Path(command[0]).name} under QEMU",
            remedy=f"Check the iree_device's runtime and sysroot. {remedy}",
            watch=lambda: self.watchdog.check(advanced=False, status="in the device's runtime"),
        )
