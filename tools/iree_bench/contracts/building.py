"""The requests that take an import to a module. The rules in bench_rules/private write them."""

from pathlib import Path

from iree_bench.base import files
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.requests import Request
from iree_bench.contracts.workload import Workload


class Rewrite(Request, frozen=True, kw_only=True):
    names: list[str]
    mlir: Path
    output: Path


class MlirRequest(Request, frozen=True, kw_only=True):
    mlir: Path
    metadata: Path
    flags: list[str]  # For iree-compile.
    linker: Path | None = None  # It adds the platform's libcalls.
    repairs: bool = True  # Whether to work around IREE's faults.

    def all_flags(self) -> list[str]:
        linker = [f"--iree-llvmcpu-embedded-linker-path={self.linker}"] if self.linker else []
        return files.read_json(self.metadata, Metadata).flags_with([*linker, *self.flags])


class Preset(MlirRequest, frozen=True, kw_only=True):
    name: str
    architecture: str
    cpu_target: Path  # It lists the CPU's features.
    is_serial: bool  # Whether one core runs all of each kernel.
    output: Path
    report: Path


class Compile(MlirRequest, frozen=True, kw_only=True):
    compiler: Path
    output: Path
    report: Path
    may_fail: bool = False  # Whether a failure goes in the report, and leaves empty outputs.
    cpu_limit: int | None = None  # The compiler's, in seconds.


class Library(Compile, frozen=True, kw_only=True):
    """Its `output` is the program in which a benchmark runs it."""

    imported: Path  # `mlir` before any preset.
    prefix: str  # Of the names in C.
    builtins: Path  # An object file of the routines that LLVM's code may call.
    archive: Path
    header: Path
    layout: Path
    layers: Path


class Layers(MlirRequest, frozen=True, kw_only=True):
    """Finds the source model's layers that each kernel computes."""

    compiler: Path
    output: Path


class Kernels(MlirRequest, frozen=True, kw_only=True):
    """Fills a folder with each kernel's MLIR and assembly."""

    compiler: Path
    output: Path


class Caller(Request, frozen=True, kw_only=True):
    """Compiles a second module, which calls `vmfb` for a whole data set or for each token."""

    compiler: Path
    metadata: Path
    vmfb: Path
    output: Path
    workload: Workload
