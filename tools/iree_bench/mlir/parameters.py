"""Weights outside the module: moves them there, or finds the archives that MLIR already needs."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import files, process
from iree_bench.base.errors import UserError, listing
from iree_bench.mlir import lowering
from iree_bench.mlir.iree_wheel import PORTABLE_FLAGS
from iree_bench.tables.formats import PARAMETER_SUFFIXES

SCOPE = "model"
# Smaller constants stay in the module, where the compiler can fold them.
MIN_BYTES = 1024

_NAMED = re.compile(r'#(?:flow|stream)\.parameter\.named<(?:"([^"]*)"::)?"')
_REMEDY = "Remove external_parameters."


def externalize(
    mlir: Path, flags: Sequence[str], compiler: Path, output: Path, archive: Path
) -> None:
    """Every format has constants of its own kind, so this lowers `mlir` to IREE's."""
    lowering.to_linalg(compiler, mlir, flags, lowered := mlir.with_name("linalg.mlirbc"), _REMEDY)
    mlir.unlink()
    # In a pass's options, a path can't have a space.
    passes = [
        "--iree-flow-outline-constants",
        f"--iree-io-export-parameters=path={SCOPE}=exported.irpa minimum-size={MIN_BYTES}",
    ]
    opt = compiler.absolute().with_name("iree-opt")
    process.run(
        [opt, lowered, *passes, *PORTABLE_FLAGS, "-o", output], cwd=mlir.parent, remedy=_REMEDY
    )
    if not (exported := mlir.with_name("exported.irpa")).exists():
        raise UserError(f"The model has no weights of {MIN_BYTES} bytes or more.", _REMEDY)
    with files.replacing(archive) as partial:
        shutil.move(exported, partial)


def scopes_named(text: str) -> list[str]:
    return sorted({*_NAMED.findall(text)})


def archives_for(scopes: Sequence[str], side_files: Sequence[Path]) -> dict[Path, str]:
    """Each archive's scope."""
    archives = [each for each in side_files if each.suffix.lower() in PARAMETER_SUFFIXES]
    if scopes and not archives:
        raise UserError(
            "It names parameters, and no archive has their values.",
            f"Add to data a file that ends in one of: {listing(PARAMETER_SUFFIXES)}.",
        )
    if len({each.name for each in archives}) < len(archives):
        raise UserError("Two parameter archives have one name.", "Rename one of them.")
    if len(scopes) < 2:
        return {archive: scope for archive in archives for scope in scopes}
    found = {each: each.stem for each in archives if each.stem in scopes}
    if lacking := [scope for scope in scopes if scope not in found.values()]:
        raise UserError(
            f"It has parameters in several scopes, and no archive is named after {lacking[0]!r}.",
            f"Name each archive in data after its scope, such as {lacking[0]}.irpa.",
        )
    return found
