"""The presets."""

from typing import NamedTuple


class Preset(NamedTuple):
    name: str
    meaning: str
    flags: list[str]  # For iree-compile.
    helps: list[str]  # The metrics whose search starts from it.
    is_compact: bool = False  # Whether its kernels repeat no code, and its weights keep their type.


_ROWS = [
    Preset(
        "speed",
        "Kernels that fill the CPU's registers, with weights laid out for them",
        [],
        [
            "latency",
            "kernel_instructions",
            "estimated_cycles",
            "estimated_time",
            "modelled_critical_path",
        ],
    ),
    Preset(
        "size",
        "The same kernels with no code repeated, and no debug information",
        [
            "--iree-llvmcpu-debug-symbols=false",
            "--iree-vm-bytecode-module-strip-source-map",
            "--iree-opt-const-expr-max-size-increase-threshold=0",
        ],
        ["code_size", "flash", "module_size"],
        is_compact=True,
    ),
]

PRESETS = {row.name: row for row in _ROWS}

NO_PRESET = "none"  # On a command line, where it overrides a module's own.

# A library's, with or without a preset.
LIBRARY_FLAGS = [
    "--iree-llvmcpu-debug-symbols=false",
    # Each binding is then the range that its kernel uses, and not a whole allocation.
    "--iree-scheduling-optimize-bindings=false",
]
