"""Reads what the bridge writes as it runs (tools/emulator/host)."""

from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import Interruption, UserError
from iree_bench.emulator import isa
from iree_bench.emulator.counts import Workgroup

ARENA_BYTES = 2 << 30
# On RISC-V, QEMU has no signal for this, and just exits.
_MISALIGNED_JUMP = "qemu: unhandled CPU exception 0 - aborting"


def too_large() -> UserError:
    return UserError(
        f"The module and its buffers need more than the emulator's {ARENA_BYTES >> 30} GiB.",
        "Use a smaller batch, or run it on real hardware.",
    )


def _illegal(kernel: str, detail: str, extension: str, cpu: str) -> UserError:
    return UserError(
        f"{kernel} has an illegal instruction ({detail}), likely from {extension}.\n"
        f"The CPU is {cpu}.",
        "Declare the extension in the iree_platform, or compile without it."
        " If it is declared, this QEMU lacks it.",
    )


class Trace:
    def __init__(self, path: Path) -> None:
        path.write_bytes(b"")
        self.path = path
        self.workgroups: list[Workgroup] = []
        self.dispatch_count = 0
        self.cpu_seconds = {"runtime": 0.0, "qemu": 0.0}
        self._fatal: list[str] = []
        self._position = 0

    def read(self) -> bool:
        """Takes in the lines that are new and whole. Returns whether there were any."""
        with self.path.open("rb") as file:
            file.seek(self._position)
            lines = file.read().split(b"\n")[:-1]
        for line in lines:
            self._position += len(line) + 1
            match fields := line.decode(errors="replace").split("\t"):
                case ["workgroup", kernel, key, number, instructions]:
                    self.workgroups.append(Workgroup(kernel, key, int(number), int(instructions)))
                    self.dispatch_count += number == "0"
                case ["cpu", runtime, qemu]:
                    self.cpu_seconds = {"runtime": int(runtime) / 1e6, "qemu": int(qemu) / 1e6}
                case _:
                    self._fatal = self._fatal or fields
        return bool(lines)

    def fault(self, architecture: str, cpu: str, said: Sequence[str]) -> UserError | None:
        """Why the bridge ended the run, if it did. `said` sums up what QEMU printed."""
        match self._fatal:
            case []:
                return None
            case ["illegal", kernel, code]:
                extension = isa.likely_extension(architecture, bytes.fromhex(code))
                return _illegal(kernel, f"bytes {code}", extension, cpu)
            case ["died", kernel, "1"] if _MISALIGNED_JUMP in said:
                return _illegal(kernel, "at a 2-byte boundary", "C (compressed instructions)", cpu)
            case ["died", kernel, status]:
                # A crash is the kernel's doing, and would happen again. Any other end may not.
                kind = UserError if process.is_crash(int(status)) else Interruption
                ending = f"QEMU {process.describe_ending(int(status))} in {kernel}."
                return kind(
                    "\n  ".join([ending, *said]),
                    "If the kernel crashed, suspect the compiler. If not, run it again.",
                )
            case ["full"]:
                return too_large()
            case ["refused", why]:
                return UserError(
                    f"The emulator can't run this module: {why}.",
                    "Check its flags and compiler, or give the iree_device a runtime of your own.",
                )
            case _:
                return Interruption(f"The bridge failed at {self._fatal[-1]}.", "Run it again.")
