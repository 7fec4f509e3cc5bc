"""Reads the file of `dataset_labels`, and refuses one that could be read in several ways."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from iree_bench.base import files
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.check import label_table, user_data
from iree_bench.check.label_table import Column
from iree_bench.sources.packed import Archive, File, open_packed

_SUFFIXES = (".csv", ".tsv", ".txt", ".npy", ".npz")
_MAX_BYTES = 256 << 20

# dataset_label_column: a heading, the name of an array, or a position.
Choice = str | int | None


class Labels(NamedTuple):
    name: str  # The file's.
    values: Array
    other_columns: Sequence[Column] = ()  # They may tell each label's sample.


def _is_one_hot(rows: Array) -> bool:
    is_table = rows.ndim == 2 and rows.shape[1] > 1 and rows.dtype.kind in "biuf"
    return is_table and bool(((rows == 1).sum(axis=1) == 1).all() and np.isin(rows, (0, 1)).all())


def _label_array(named: dict[str, Array], choice: Choice, name: str) -> str:
    """Its key."""
    if isinstance(choice, str):
        found = [choice] if choice in named else []
    else:
        usual = [key for key in named if label_table.is_label_heading(key)]
        numeric = {key: x.squeeze() for key, x in named.items() if x.dtype.kind in "biuf"}
        fitting = [key for key, x in numeric.items() if x.ndim <= 1 or _is_one_hot(x)]
        found = usual or fitting or [*named]
    if len(found) == 1:
        return found[0]
    if "" in named:
        raise UserError(
            f"dataset_label_column is {choice!r}, and {name} is one array with no names.",
            "Remove it, or give a column's position.",
        )
    raise UserError(
        f"{name} holds {listing(named)}.",
        "Set dataset_label_column to the name of the array that has the labels.",
    )


def _from_arrays(file: File, choice: Choice) -> Labels:
    named = user_data.load_arrays(file.path, file.name)
    values = named.pop(_label_array(named, choice, file.name))
    if values.dtype.kind not in "biuf":
        raise UserError(f"{file.name} holds {values.dtype}.", "Give each class as its number.")
    if isinstance(choice, int):
        if values.ndim != 2 or not -values.shape[1] <= choice < values.shape[1]:
            raise UserError(
                f"{file.name} has labels of shape {values.shape}, with no column {choice}.",
                "Remove dataset_label_column, or give a position counted from 0.",
            )
        values = values[:, choice]
    values = np.atleast_1d(values.squeeze())
    if _is_one_hot(values):
        values = values.argmax(axis=1)
    if values.ndim != 1:
        raise UserError(
            f"{file.name} has labels of shape {values.shape}.",
            "Give one class or one-hot row for each sample, or set dataset_label_column.",
        )
    names = [
        Column(at, key, [*map(os.fsdecode, x.tolist())])
        for at, (key, x) in enumerate(named.items())
        if x.dtype.kind in "SU" and x.shape == values.shape
    ]
    return Labels(file.name, values, names)


def _chosen(columns: Sequence[Column], choice: str | int, name: str) -> Column:
    if isinstance(choice, int):
        position = choice if choice >= 0 else columns[-1].position + 1 + choice
        found = [each for each in columns if each.position == position]
    else:
        found = [each for each in columns if each.heading == choice]
    if len(found) != 1:
        raise UserError(
            f"dataset_label_column is {choice!r}, and {label_table.describe(columns, name)}.",
            "Give one column's heading, or its position counted from 0.",
        )
    return found[0]


def _is_no_label(column: Column, classes: int | None) -> bool:
    """Whether the column identifies the samples or, as in MLPerf Tiny, counts the classes."""
    is_headed = column.heading is not None and label_table.is_sample_heading(column.heading)
    is_text = 2 * len(column.numbers) < len(column.cells)
    if is_headed or is_text:
        return 2 * len({*column.cells}) > len(column.cells)
    distinct = {*column.numbers}
    return classes is not None and (
        distinct == {classes} or len(distinct) == len(column.cells) > classes + 1
    )


def _headed_as_labels(columns: Sequence[Column]) -> list[Column]:
    """Beside a number x, y is a coordinate. Beside a class's number, its name says nothing."""
    has_x = any(each.heading in ("x", "X") and each.is_numeric for each in columns)
    headed = [
        each
        for each in columns
        if label_table.is_label_heading(each.heading or "")
        and not (has_x and each.heading in ("y", "Y"))
    ]
    return [each for each in headed if each.numbers] or headed[:1]


def _one_hot(columns: Sequence[Column], classes: int | None) -> Array | None:
    """The classes, if there is a column for each."""
    if not all(each.is_numeric for each in columns) or len(columns) != (classes or len(columns)):
        return None
    if {each.heading for each in columns} == {*map(str, range(len(columns)))}:
        columns = sorted(columns, key=lambda each: int(each.heading or 0))
    rows = np.array([each.numbers for each in columns]).T
    return rows.argmax(axis=1) if _is_one_hot(rows) else None


def _from_table(file: File, choice: Choice, classes: int | None) -> Labels:
    text = files.read_text(file.path, file.name, _MAX_BYTES)
    columns = label_table.read_columns(text, file.name)

    def without(used: Sequence[Column]) -> list[Column]:
        return [each for each in columns if each not in used]

    if choice is not None:
        found = [_chosen(columns, choice, file.name)]
    else:
        possible = [each for each in columns if not _is_no_label(each, classes)]
        headed = _headed_as_labels(columns)
        # One of many classes may well be called "target" or "y".
        if (len(possible) > 2 or not headed) and (hot := _one_hot(possible, classes)) is not None:
            return Labels(file.name, hot, without(possible))
        found = headed or possible or columns
    if len(found) > 1 and not all(
        label_table.is_label_heading(each.heading or "") and each.numbers == found[0].numbers
        for each in found
    ):
        raise UserError(
            f"{label_table.describe(columns, file.name)}. It is unclear which has the labels.",
            "Set dataset_label_column to that column's heading, or to its position counted from 0.",
        )
    if not found[0].is_numeric:
        row = ",".join(each.cells[found[0].first_text] for each in columns)
        raise UserError(
            f"{file.name} has the row {shorten(row)}, which gives no class's number in the column"
            f" {shorten(found[0])}.",
            "Give each class as its number, or choose another column with dataset_label_column.",
        )
    return Labels(file.name, np.array(found[0].numbers), without(found))


def read(path: Path, scratch: Path, *, column: Choice, classes: int | None) -> Labels:
    """`classes` is how many the model has, if its output tells."""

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
    if user_data.is_numpy(file.path):
        return _from_arrays(file, column)
    return _from_table(file, column, classes)
