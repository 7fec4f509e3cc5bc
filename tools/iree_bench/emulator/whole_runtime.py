"""A user's own, cross-built runtime runs whole under QEMU."""

from collections.abc import Sequence
from pathlib import Path

from iree_bench import process
from iree_bench.emulator.counts import Counts
from iree_bench.emulator.runner import Machine, Runner
from iree_bench.emulator.watchdog import Watchdog
from iree_bench.errors import UserError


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
    plugin_name = "count_runtime.so"

    def __init__(
        self,
        machine: Machine,
        watchdog: Watchdog,
        scratch: Path,
        module: Path,
        sysroot: Sequence[Path],
    ) -> None:
        super().__init__(machine, watchdog, scratch, module)
        self._count_file = scratch / "count"
        if sysroot:
            self.qemu_command += ["-L", str(_root_of(sysroot).absolute())]

    def run(self, command: process.Command, *, remedy: str) -> process.Finished:
        self._count_file.unlink(missing_ok=True)
        return process.run(
            [*self.qemu_command, *command],
            name=f"{Path(command[0]).name} under QEMU",
            remedy=f"Check the iree_device's runtime and sysroot. {remedy}",
            environment={"KERNEL_COUNT_FILE": str(self._count_file)},
            watch=lambda: self.watchdog.check(advanced=False, status="in the device's runtime"),
        )

    def counts(self) -> Counts:
        return Counts(int(self._count_file.read_text()))
