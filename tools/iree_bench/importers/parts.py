"""The importers' side of `bench diagnose`: a model's nodes, and some of them as a model."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from iree_bench.base import files
from iree_bench.base.arrays import Array
from iree_bench.contracts.parts import Outline, PartFiles
from iree_bench.importers import refusals
from iree_bench.importers.model import Cases, Model


def outline(
    format_: str, read: Callable[[], Model], mlir: Path | None, flags: Sequence[str]
) -> Outline:
    """With `mlir`, it also tries the import. Only the refusal of a node is no error here."""
    found = Outline(format_)
    try:
        model = read()
        found.nodes = model.nodes()
        if mlir:
            model.write_mlir(mlir, flags)
    except refusals.Unsupported as error:
        found.refusal, found.refused = str(error), error.node
    return found


def _savable(array: Array) -> Array:
    """numpy's files have no bfloat16, so they hold its bits."""
    return array.view(np.uint16) if array.dtype.name == "bfloat16" else array


def write(model: Model, nodes: range, cases: Cases, folder: Path) -> None:
    """Writes part.json, unless nothing reads what these nodes compute."""
    if not (part := model.write_part(nodes, cases, folder)):
        return
    # A model has one shape for each input, though a size may have depended on the data.
    shapes = [each.shape for each in part.cases[0]]
    fitting = [case for case in part.cases if case and [each.shape for each in case] == shapes]
    inputs = [folder / f"inputs{number}.npz" for number in range(len(fitting))]
    for path, case in zip(inputs, fitting, strict=True):
        np.savez(path, *map(_savable, case))
    listed = PartFiles(str(part.path), [*map(str, part.side_files)], [*map(str, inputs)])
    files.write_json(folder / "part.json", listed)
