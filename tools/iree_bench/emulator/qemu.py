"""Works out the QEMU command for a platform, by asking the QEMU at hand what it knows."""

import dataclasses
import re
from collections.abc import Set
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import UserError, raise_unless_repeatable
from iree_bench.contracts.running import Emulator
from iree_bench.emulator import isa
from iree_bench.harness.outcome import Outcome
from iree_bench.tables.architectures import MIN_VECTOR_LENGTH, vector_length

# QEMU has these on unless told otherwise. A platform that lacks one should trap on it.
_ON_BY_DEFAULT = ("m", "a", "f", "d", "c", "zba", "zbb", "zbc", "zbs", "zfa", "zawrs")
# For an extension that an older QEMU can't have alone, the least that includes it.
_SUPERSETS = {
    "zfhmin": ["zfh"],
    "zve32x": ["zve32f", "f"],
    "zve64d": ["v"],
    "zve64x": ["zve64f", "f"],
    "zvfh": ["zfh"],
    "zvfhmin": ["zfh"],
}
_REMEDY = "Use another QEMU, or give the iree_device a qemu_cpu. See docs/emulator.md."


@dataclasses.dataclass(frozen=True)
class Qemu:
    program: Path
    guest: Path  # It exits at once when run alone, so it serves to try options.

    def version(self) -> str:
        return process.run([self.program, "--version"], remedy=_REMEDY).stdout.partition("\n")[0]

    def complaint(self, *options: str | Path) -> str | None:
        """Why QEMU doesn't start with these options, if it doesn't."""
        try:
            process.run([self.program, *options, self.guest], remedy=_REMEDY)
        except process.ToolError as error:
            raise_unless_repeatable(error)
            return error.cause
        return None

    def _spelling(self, base: str, extension: str) -> str | None:
        """Before version 8.1, some names had a capital. None if there is no such switch."""
        for name in dict.fromkeys([extension, extension.capitalize()]):
            if "not found" not in (self.complaint("-cpu", f"{base},{name}=false") or ""):
                return name
        return None

    def riscv_cpu(self, architecture: str, extensions: Set[str]) -> str:
        base = architecture.replace("riscv", "rv")
        wanted = {name for name in extensions if name != "i" and not name.startswith("zvl")}
        for name in sorted(wanted & _SUPERSETS.keys()):
            if not self._spelling(base, name):
                wanted.update(_SUPERSETS[name])
        settings = [
            f"{spelling}={str(name in wanted).lower()}"
            for name in sorted(wanted.union(_ON_BY_DEFAULT))
            if (spelling := self._spelling(base, name))
        ]
        if length := vector_length(extensions):
            element = 64 if "zve64x" in extensions else 32
            settings += [f"vlen={max(length, MIN_VECTOR_LENGTH)}", f"elen={element}"]
            settings += ["vext_spec=v1.0"]
        return ",".join([base, *settings])

    def named_cpu(self, name: str) -> str:
        """The CPU of that name, or else one with every extension that QEMU has."""
        # Only that Cortex-M has the vectors of later ones, which `max` lacks.
        names = [
            name.removesuffix("plus"),
            *["cortex-m55"] * name.startswith(("cortex-m", "star-mc")),
        ]
        return next((x for x in names if x and not self.complaint("-cpu", x)), "max")

    def cpu_for(self, emulator: Emulator) -> str:
        if emulator.qemu_cpu:
            cpu = emulator.qemu_cpu
        elif emulator.platform_sample:
            extensions = isa.riscv_extensions(emulator.platform_sample.read_bytes())
            cpu = self.riscv_cpu(emulator.architecture, extensions)
        else:
            cpu = self.named_cpu(emulator.platform_cpu)
        if complaint := self.complaint("-cpu", cpu):
            raise UserError(f"QEMU can't be the CPU {cpu}.\n{complaint}", _REMEDY)
        return cpu

    def sign(self, outcome: Outcome, emulator: Emulator, cpu: str) -> None:
        """Records what the outcome was found with."""
        outcome.versions |= {"emulator": self.version(), "emulator_origin": emulator.qemu_origin}
        outcome.versions |= {"llvm": outcome.estimate.llvm} if outcome.estimate else {}
        outcome.emulated_cpu = cpu


def check_vector_length(cpu: str, module_extensions: Set[str]) -> None:
    """Short vectors give wrong numbers and no trap."""
    stated = re.search(r"vlen=(\d+)", cpu)
    emulated = int(stated[1]) if stated else MIN_VECTOR_LENGTH
    if (assumed := vector_length(module_extensions)) > emulated:
        raise UserError(
            f"The module assumes a VLEN of at least {assumed}, and the CPU has {emulated}.",
            f"Put +zvl{assumed}b in the iree_platform's cpu_features, or compile without it.",
        )
