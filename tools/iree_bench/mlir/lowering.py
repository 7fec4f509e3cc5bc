"""Runs the compiler's conversion of its input, and no more."""

import re
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.tables.formats import PORTABLE_STABLEHLO


def to_linalg(compiler: Path, mlir: Path, flags: Sequence[str], output: Path, remedy: str) -> None:
    with mlir.open("rb") as file:
        is_portable = re.match(PORTABLE_STABLEHLO, file.read(64), re.DOTALL)
    # IREE detects portable StableHLO only in a compile that runs to the end.
    if is_portable and not any("iree-input-type" in flag for flag in flags):
        flags = [*flags, "--iree-input-type=stablehlo"]
    options = ["--compile-to=input", "--emit-mlir-bytecode", "--mlir-print-op-on-diagnostic=false"]
    process.run([compiler, mlir, *options, *flags, "-o", output], remedy=remedy)
