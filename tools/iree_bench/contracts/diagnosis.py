"""What `bench diagnose` works on, as bench_rules/private/diagnosis.bzl writes it."""

from pathlib import Path

import msgspec

from iree_bench.contracts.benchmark import Module


class Source(msgspec.Struct, frozen=True):
    """The importer, and the files that its arguments of the same names give."""

    importer: Path
    src: Path
    declaration: Path
    check: Path
    data: list[Path] = []
    input_data: list[Path] = []
    packages: Path | None = None


class Subject(msgspec.Struct, frozen=True):
    module: Module
    source: Source
    reference: Path
    platform: str
    platform_flags: list[str]  # The module's flags start with these.
    run_module: Path
    benchmark_module: Path
    runtime_version: str
    iree_opt: Path
    mlir_importer: Path
    rewriter: Path
    parameters: list[Path] = []
