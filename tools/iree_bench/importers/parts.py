"""The importers' side of `bench diagnose`: a model's nodes, and some of them as a model."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from iree_bench.base import arrays, files
from iree_bench.contracts.parts import Outline, PartFiles
from iree_bench.importers import refusals
from iree_bench.importers.model import Cases, Model

_MAX_CASES = 3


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


def write(model: Model, nodes: range, cases: Cases, folder: Path) -> None:
    """Writes part.json, unless nothing reads what these nodes compute."""
    if not (part := model.write_part(nodes, cases[:_MAX_CASES], folder)):
        return
    # A model has one shape for each input, though a size may have depended on the data.
    shapes = [each.shape for each in part.cases[0]]
    fitting = [case for case in part.cases if case and [each.shape for each in case] == shapes]
    inputs = [folder / f"inputs{number}.npz" for number in range(len(fitting))]
    for path, case in zip(inputs, fitting, strict=True):
        np.savez(path, *map(arrays.savable, case))
    listed = PartFiles(str(part.path), [*map(str, part.side_files)], [*map(str, inputs)])
    files.write_json(folder / "part.json", listed)
