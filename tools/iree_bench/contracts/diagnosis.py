"""What `bench diagnose` works on, as bench_rules/private/diagnosis.bzl writes it."""

from pathlib import Path

import msgspec

from iree_bench.contracts.benchmark import Module
from iree_bench.contracts.importing import Inputs, Source


class Tools(msgspec.Struct, frozen=True):
    """The stages' programs. The last two are there only if the module takes them."""

    importer: Path
    mlir_importer: Path
    rewrite: Path
    preset: Path | None
    library: Path | None


class Subject(msgspec.Struct, frozen=True):
    module: Module
    source: Source
    inputs: Inputs
    reference: Path
    parameters: list[Path]
    platform: str
    platform_flags: list[str]
    own_flags: list[str]
    cpu_target: Path | None
    builtins: Path | None
    tools: Tools
    run_module: Path
    benchmark_module: Path
    runtime_version: str
    iree_opt: Path
