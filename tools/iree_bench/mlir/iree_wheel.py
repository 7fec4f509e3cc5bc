"""The programs and the bindings in IREE's wheels."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from iree_bench.base import files, process
from iree_bench.tables.formats import PORTABLE_BYTECODE_VERSION

PORTABLE_FLAGS = ["--emit-bytecode", f"--emit-bytecode-version={PORTABLE_BYTECODE_VERSION}"]


def _package_folder(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(package)
    return Path(spec.origin).parent


def compiler_tool(name: str) -> Path:
    return _package_folder("iree.compiler") / "_mlir_libs" / name


def runtime_tool(name: str) -> Path:
    return _package_folder("iree._runtime_libs") / name


def write_bytecode(mlir: Path, output: Path, flags: Sequence[str], *, remedy: str) -> None:
    """Runs iree-opt beside its input, so that locations hold the file's name and not its path."""
    options = [*PORTABLE_FLAGS, "--mlir-print-op-on-diagnostic=false", *flags]
    command: process.Command = [compiler_tool("iree-opt"), mlir.name, *options, "-o", output]
    process.run(command, cwd=mlir.parent, remedy=remedy)


def save(module: Any, path: Path) -> None:
    """Writes a module of IREE's bindings as bytecode that any release can read."""
    with files.replacing(path) as partial, partial.open("wb") as file:
        module.operation.write_bytecode(file, desired_version=PORTABLE_BYTECODE_VERSION)


def load_no_dialect_classes() -> None:
    """Saves a second in a program that uses only generic operations."""
    from iree.compiler._mlir_libs import _mlir

    _mlir.globals.dialect_search_modules = []
