"""Compiles and links C with the zig wheel's clang and lld."""

import importlib.util
import io
import re
import shlex
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile

from iree_bench.base import process
from iree_bench.base.errors import UserError, listing
from iree_bench.compile.broken_routines import BROKEN
from iree_bench.contracts.target import Target
from iree_bench.firmware import symbols

_SOURCES = [
    *(Path(__file__).with_name("c") / name for name in ("floats.c", "inference.c", "program.c")),
    Path(__file__).parents[2] / "emulator" / "kernel_abi.h",
]
_REMEDY = "Check the platform's triple, cpu, cpu_features and abi."

# IREE links a shared object, whose one input is the object file that is wanted. Only the host code
# with which the compiler evaluates constants has to link, and that comes first.
_KEEPING_LINKER = """\
#!/bin/sh
shift 2
for object; do :; done
cp "$object" {kept}
{zig} ld.lld "$@" 2>/dev/null || cp "$object" "$2"
"""

# One section of code and one of constants, so that a firmware's own script can place each.
_LIBRARY_SCRIPT = """\
SECTIONS {{
  .text.{prefix} : {{ *(.text .text.*) }}
  .rodata.{prefix} : {{ *(.rodata .rodata.* .srodata .srodata.*) }}
  /DISCARD/ : {{ *(.ARM.exidx* .ARM.extab* .debug_* .eh_frame .comment .llvm_addrsig {unwanted}) }}
}}
"""
_IMAGE_SCRIPT = """\
SECTIONS {{
  . = 0x10000;
  .text : {{ library_start = .; *(.text.{prefix}) library_end = .; *(.text .text.*) }}
  .rodata : {{ *(.rodata .rodata.* .srodata .srodata.*) }}
  .data ALIGN(0x10000) : {{ *(.data .data.* .sdata .sdata.* .got) }}
  /DISCARD/ : {{ *(.ARM.exidx* .eh_frame .comment) }}
}}
"""


def zig() -> Path:
    package = importlib.util.find_spec("ziglang")
    assert package
    assert package.origin
    return Path(package.origin).with_name("zig")


def keeping_linker(folder: Path, kept: Path) -> Path:
    """A script for --iree-llvmcpu-embedded-linker-path."""
    script = folder / "linker.sh"
    paths = {"kept": shlex.quote(str(kept)), "zig": shlex.quote(str(zig()))}
    script.write_text(_KEEPING_LINKER.format(**paths))
    script.chmod(0o755)
    return script


def _abi_options(target: Target, like: Path) -> list[str]:
    """A linker refuses to mix float ABIs, and the default depends on LLVM's version."""
    elf = ELFFile(io.BytesIO(like.read_bytes()))
    if elf["e_machine"] == "EM_RISCV":
        floats = ("", "f", "d", "q")[elf["e_flags"] >> 1 & 3]
        return ["-target-abi", ("ilp32" if elf.elfclass == 32 else "lp64") + floats]
    if elf["e_machine"] == "EM_ARM":
        floats = "hard" if target.has_hard_float_abi else "soft"
        return ["-target-abi", "aapcs", "-mfloat-abi", floats]
    return []


class Linker:
    """It works in a folder that holds the generated sources."""

    def __init__(self, folder: Path, prefix: str, target: Target, builtins: Path) -> None:
        self._folder, self._prefix, self._builtins = folder, prefix, builtins.absolute()
        for source in _SOURCES:
            shutil.copyfile(source, folder / source.name)
        is_hosted = "linux" in target.triple
        # GNU's linker warns if only some of its inputs have this note, and bare-metal GCC's don't.
        self._unwanted = "" if is_hosted else ".note.GNU-stack"
        self._options = [
            *("-triple", target.triple, "-target-cpu", target.cpu),
            *(word for each in target.features for word in ("-target-feature", each)),
            *_abi_options(target, builtins),
            *(["-pic-level", "2"] if is_hosted else []),
            *("-mrelocation-model", "pic" if is_hosted else "static"),
        ]

    def _run(self, *arguments: str | Path) -> None:
        process.run([zig(), *arguments], remedy=_REMEDY, name=str(arguments[0]), cwd=self._folder)

    def _compile(self, name: str, *options: str) -> str:
        common = "-cc1 -emit-obj -std=gnu23 -Os -ffreestanding -fno-builtin -ffunction-sections"
        headers = f"-I{zig().with_name('lib') / 'include'}"
        self._run("clang", *common.split(), *self._options, headers, *options, f"{name}.c")
        return f"{name}.o"

    def _link(self, script: str, *arguments: str | Path) -> bytes:
        (self._folder / "script.ld").write_text(
            script.format(prefix=self._prefix, unwanted=self._unwanted)
        )
        self._run("ld.lld", "-Tscript.ld", "--gc-sections", *arguments, "-o", "linked")
        return (self._folder / "linked").read_bytes()

    def archive(self, kernels: Path, names: Sequence[str], entries: Collection[str]) -> bytes:
        """Only `entries` are global symbols, so it clashes with no libc and no model."""
        member = f"{self._prefix}_run.o"
        objects: list[str | Path] = [*map(self._compile, ["inference", "floats"]), self._builtins]
        if names:
            kernels.write_bytes(symbols.with_exports(kernels.read_bytes(), {*names}, BROKEN))
            objects.insert(0, kernels)
        options = ["-r", "--force-group-allocation", *(f"--undefined={x}" for x in entries)]
        linked = self._link(_LIBRARY_SCRIPT, *options, *objects)
        (self._folder / member).write_bytes(symbols.with_exports(linked, {*entries}))
        self._run("ar", "rcsD", "library.a", member)
        return (self._folder / "library.a").read_bytes()

    def image(self, entries: Mapping[str, str]) -> bytes:
        """The archive in the program that the emulator runs."""
        program = self._compile("program", *(f"-D{x}={y}" for x, y in entries.items()))
        try:
            return self._link(_IMAGE_SCRIPT, "-static", "--no-rosegment", program, "library.a")
        except process.ToolError as error:
            if missing := re.findall(r"undefined (?:hidden )?symbol: (\S+)", error.stderr):
                raise UserError(
                    f"The kernels call {listing(missing)}, and a library can have no libc.",
                    "Export the model without the operator that needs it, or use iree_module.",
                ) from error
            raise
