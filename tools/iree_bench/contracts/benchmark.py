"""The one description of a module and its benchmark, as description.bzl and plan.bzl write it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from iree_bench.contracts.running import Run

Locator = Callable[[str], Path]


class Module(msgspec.Struct, frozen=True):
    """A compile."""

    target: str  # As a user would type it.
    label: str  # In the form that means the same in any repository, as are the labels below.
    model: str
    architecture: str
    compiler: Path
    flags: list[str]
    mlir: Path
    metadata: Path
    vmfb: Path  # For a library, the program that it is linked into.
    report: Path
    is_library: bool = False
    linker: Path | None = None
    assembly: Path | None = None  # For CUDA, an AssemblyReport.
    # These two are built only on request.
    layers: Path | None = None
    kernels: Path | None = None
    preset: str | None = None
    preset_flags: list[str] = []  # They are among `flags`.
    # Only a module for a CPU has these two.
    preset_mlir: Path | None = None
    preset_report: Path | None = None
    # `bench tune` declares its candidates from these.
    import_flags: list[str] = []
    repairs: bool = True
    rewrites: list[str] = []
    attributes: dict[str, Any] = {}
    candidates_package: str = ""

    @property
    def compiler_input(self) -> Path:
        return self.preset_mlir or self.mlir

    @property
    def import_attributes(self) -> dict[str, Any]:
        """iree_import's, but for its model and its rewrites."""
        return {"flags": self.import_flags} | ({} if self.repairs else {"repairs": False})


class Emulation(msgspec.Struct, frozen=True):
    """The cached action that does an emulated run."""

    tool: Path
    run: Path  # Its input, which holds the Run.
    outcome: Path


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """What a result says even if nothing was built."""

    target: str
    model: str
    platform: str
    variant: str
    device: str
    run_config: str
    flags: dict[str, list[str]]  # By stage, under the keys that results store.
    driver: str | None = None
    threads: int | None = None
    labels: dict[str, str] = {}
    skip_reason: str | None = None


class Benchmark(Plan, frozen=True, kw_only=True):
    module: Module
    run: Run | None = None  # None if it only compiles.
    emulation: Emulation | None = None
    runtime_version: str | None = None
    layers: Path | None = None  # Each kernel's, if a profile is wanted.
    micro_arena: Path | None = None  # JSON with TensorFlow Lite Micro's size, or null.
    clock_mhz: float | None = None
    budgets: dict[str, float] = {}
    known_failure: str | None = None
    attributes: dict[str, Any] = {}  # iree_benchmark's, for `bench tune`.


def locator(execution_root: Path) -> Locator:
    """Finds a file by its path from the execution root."""
    # The execution root's own links to repositories last only until the next build.
    return lambda path: (
        (execution_root.parents[1] if path.startswith("external/") else execution_root) / path
    )
