"""The requests that read a CUDA module's PTX."""

from pathlib import Path

import msgspec

from iree_bench.contracts.faults import Fault
from iree_bench.contracts.requests import Request

TRANSLATION_FILE = "translation.json"


class Assemble(Request, frozen=True, kw_only=True):
    """Writes an AssemblyReport."""

    ptxas: Path
    vmfb: Path
    output: Path


class Translate(Request, frozen=True, kw_only=True):
    """Fills a folder with the kernels as this machine's code, and with a Translation."""

    vmfb: Path
    output: Path


class Translation(msgspec.Struct, frozen=True):
    approximate_instructions: list[str] = []
    fault: Fault | None = None  # Why the folder lacks the kernels.
