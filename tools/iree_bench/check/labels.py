"""Reads the file of `dataset_labels`."""

import collections
import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from iree_bench.base import files
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.check import user_data
from iree_bench.sources import archives
from iree_bench.sources.packed import Archive, File, open_packed

_NAMES = ("label", "labels", "y", "target", "targets", "class", "class_id")
_NUMBER = re.compile(r"[-+]?[0-9]{1,9}(\.[0-9]*)?([eE][-+]?[0-9]{1,2})?")
_SUFFIXES = (".csv", ".tsv", ".txt", ".npy", ".npz")
_MAX_BYTES = 256 << 20


class Labels(NamedTuple):
    name: str  # The file's.
    values: Array
    files: list[str] | None = None  # Each one's sample, if the file tells.


def _from_arrays(file: File) -> Labels:
    named = user_data.load_arrays(file.path, file.name)
    usual = [array for name, array in named.items() if name.lower() in _NAMES]
    flat = [array for array in named.values() if array.squeeze().ndim <= 1]
    if len(found := usual or flat or [*named.values()]) != 1:
        raise UserError(f"{file.name} holds {listing(named)}.", "Save the labels as `labels`.")
    values = np.atleast_1d(found[0].squeeze())
    if values.dtype.kind not in "biuf":
        raise UserError(f"{file.name} holds {values.dtype}.", "Give each class as its number.")
    if values.ndim == 2 and (np.sort(values) == np.eye(values.shape[1])[-1]).all():
        values = values.argmax(axis=1)
    if values.ndim != 1:
        raise UserError(
            f"{file.name} has labels of shape {values.shape}.",
            "Give one class for each sample, or a one-hot row.",
        )
    return Labels(file.name, values)


def _rows(file: File) -> list[list[str]]:
    text = files.read_text(file.path, file.name, _MAX_BYTES).strip()
    first = text.partition("\n")[0]
    separator = next((each for each in "\t;, " if each in first), ",")
    try:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows if "".join(row).strip()]
    except csv.Error as error:
        raise UserError(f"{file.name} isn't CSV: {error}.", "Save it as CSV.") from error


def _from_table(file: File) -> Labels:
    """The label is the last column, unless a heading says otherwise."""
    rows, column = _rows(file), -1
    if rows and not any(map(_NUMBER.fullmatch, rows[0])):
        headings = [each.lower() for each in rows[0]]
        if named := [headings.index(name) for name in _NAMES if name in headings]:
            column = named[0] - len(headings)
        rows = rows[1:]
    for row in rows:
        if len(row) != len(rows[0]) or len(row) < -column or not _NUMBER.fullmatch(row[column]):
            raise UserError(
                f"{file.name} has the row {shorten(','.join(row))}, which gives no class's number.",
                "Write each row as a file's name and its class's number, or as the number alone.",
            )
    values = np.array([float(row[column]) for row in rows])
    names = (cells for cells in zip(*rows, strict=True) if not all(map(_NUMBER.fullmatch, cells)))
    return Labels(file.name, values, next(map(list, names), None))


def read(path: Path, scratch: Path) -> Labels:
    def choose(archive: Archive) -> list[Path]:
        tables = archive.with_suffix(*_SUFFIXES[:3])
        if len(found := tables or archive.with_suffix(*_SUFFIXES)) != 1:
            raise UserError(
                f"{archive.name} holds {len(found) or 'no'} files that could be labels.",
                "Give that file by itself as dataset_labels.",
            )
        return found

    given = File(path, path.name)
    (file,) = open_packed(
        given, scratch, what="a file of labels", choose=choose, stays_packed=user_data.is_npz
    )
    return _from_arrays(file) if user_data.is_numpy(file.path) else _from_table(file)


def _endings(path: PurePosixPath) -> set[str]:
    """A row may name a file with or without its folders and its suffixes."""
    tails = {"/".join(path.parts[start:]) for start in range(len(path.parts))}
    plain = len(path.name) - len(archives.plain_name(Path(path)))
    tails |= {each[: len(each) - plain] for each in tails}
    return tails | {each.rpartition(".")[0] for each in tails}


def in_order(labels: Labels, samples: Sequence[File]) -> list[File]:
    """The file of each row. Every file must have exactly one row."""
    assert labels.files is not None
    by_name = collections.defaultdict(list)
    for sample in samples:
        for name in _endings(PurePosixPath(sample.path)):
            by_name[name].append(sample)
    ordered = []
    for name in labels.files:
        path = PurePosixPath(name.replace("\\", "/"))
        if len(found := by_name.get(str(path)) or by_name.get(path.name, [])) != 1:
            raise UserError(
                f"{labels.name} names {shorten(name)}, and dataset has"
                f" {len(found) or 'no'} such files.",
                "Give its path within the folder." if found else "Add it, or remove its row.",
            )
        ordered += found
    counts = collections.Counter(ordered)
    if wrong := [sample.name for sample in samples if counts[sample] != 1]:
        raise UserError(
            f"{labels.name} has no row, or several, for {listing(wrong)}.",
            "Give each sample one label.",
        )
    return ordered
