"""The index of the folder that a module's `kernels` output group holds."""

import msgspec

INDEX = "index.json"


class KernelCode(msgspec.Struct, omit_defaults=True):
    mlir: str  # A file's name, as is the next.
    assembly: str | None = None
    configuration: list[str] = []  # The pipeline and the tile sizes that the compiler chose.
    instruction_mix: dict[str, int] = {}  # How often each mnemonic stands in the assembly.
    note: str | None = None


Index = dict[str, KernelCode]  # By the kernel's name.
