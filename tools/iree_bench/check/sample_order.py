"""Finds which sample each row of labels belongs to."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.check.label_table import Column, describe
from iree_bench.check.labels import Labels
from iree_bench.sources import archives
from iree_bench.sources.packed import File


def _endings(path: PurePosixPath) -> set[str]:
    """A row may name a file with or without its folders and its suffixes."""
    tails = {"/".join(path.parts[start:]) for start in range(len(path.parts))}
    plain = len(path.name) - len(archives.plain_name(Path(path)))
    tails |= {each[: len(each) - plain] for each in tails}
    return tails | {each.rpartition(".")[0] for each in tails}


class _Index:
    """The samples' files, by whatever a row may call them."""

    def __init__(self, samples: Sequence[File]) -> None:
        self._by_name = collections.defaultdict(list)
        self._by_number = collections.defaultdict(list)
        for sample in samples:
            for name in _endings(PurePosixPath(sample.path)):
                self._by_name[name].append(sample)
            stem = archives.plain_name(sample.path).rpartition(".")[0]
            if len(numbers := re.findall(r"[0-9]{1,18}", stem)) == 1:
                self._by_number[float(numbers[0])].append(sample)

    def _named(self, cell: str) -> list[File]:
        """The row may have the suffix of the original, such as .wav."""
        path = PurePosixPath(cell.replace("\\", "/"))
        names = (str(path), path.name, str(path).rpartition(".")[0], path.stem)
        return next((self._by_name[name] for name in names if name in self._by_name), [])

    def files(self, column: Column) -> list[list[File]]:
        """Those that each row could mean. The number 7 may mean clip_007.npy."""
        if not column.is_numeric:
            return [*map(self._named, column.cells)]
        pairs = zip(column.cells, column.numbers, strict=True)
        return [self._by_name.get(cell) or self._by_number.get(value, []) for cell, value in pairs]


def _is_shuffled(column: Column) -> bool:
    return column.numbers != sorted(column.numbers)


def _counts_the_rows(column: Column) -> bool:
    """Whether it has each number from 0 or 1 on, in any order."""
    values = sorted(column.numbers)
    return any(values == [*range(first, first + len(column.cells))] for first in (0, 1))


def _naming_columns(columns: Sequence[Column], index: _Index) -> list[Column]:
    """Text says more than numbers, which may be only those of the rows."""
    matched = {
        column: len({files[0] for files in index.files(column) if files}) for column in columns
    }
    half = len(columns[0].cells) / 2
    text = [each for each in columns if not each.is_numeric]
    if most := max((matched[each] for each in text), default=0):
        return [each for each in text if matched[each] == most]
    numbers = [
        each
        for each in columns
        if each.is_numeric
        and each.heading not in ("", "Unnamed: 0")  # The index of pandas.
        and matched[each] > half
        and (matched[each] == len(each.cells) or _is_shuffled(each) or not _counts_the_rows(each))
    ]
    # Names that fit no file are a mistake to report.
    return numbers or [each for each in text if len({*each.cells}) > half][:1]


def _refuse_shuffled(labels: Labels, *, has_file_for_each: bool) -> None:
    """Such numbers may or may not say that the rows are in another order than the samples."""
    for column in labels.other_columns:
        is_distinct = len({*column.numbers}) == len(column.cells)
        is_id = is_distinct and all(value.is_integer() for value in column.numbers)
        if is_id and _is_shuffled(column) and (has_file_for_each or _counts_the_rows(column)):
            raise UserError(
                f"In {labels.name}, the column {shorten(column)} numbers the samples out of order,"
                " so it is unclear which sample each row is for.",
                "Put the rows in the order of the samples and remove that column"
                + (', or give each file\'s name in a column "file".' if has_file_for_each else "."),
            )


def _ordered(labels: Labels, column: Column, index: _Index, samples: Sequence[File]) -> list[File]:
    ordered = []
    for cell, found in zip(column.cells, index.files(column), strict=True):
        if len(found) != 1:
            raise UserError(
                f"{labels.name} names {shorten(cell)}, and dataset has"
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


def in_order(labels: Labels, samples: Sequence[File]) -> list[File]:
    """The samples' files in the order of the rows. If the rows name files, each needs one row."""
    index = _Index(samples)
    may_name_files = len(samples) > 1 and labels.other_columns
    columns = _naming_columns(labels.other_columns, index) if may_name_files else []
    if not columns:
        _refuse_shuffled(labels, has_file_for_each=len(samples) == len(labels.values))
        return [*samples]
    first, *others = (_ordered(labels, column, index, samples) for column in columns)
    if any(other != first for other in others):
        raise UserError(
            f"{describe(columns, labels.name)}, and each of them could name the samples' files.",
            "Keep only the one that does.",
        )
    return first
