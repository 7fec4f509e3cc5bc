"""Splits a text file of labels into columns, whichever program saved it."""

import csv
import dataclasses
import functools
import io
import re
from collections.abc import Iterable, Sequence

from iree_bench.base.errors import UserError, listing, shorten

_LABEL_HEADING = re.compile(r"(label|class|target)(s|es|id|index|idx|number)?|y")
_SAMPLE_HEADING = re.compile(r"(file|image|img|sample|clip|f)?(name|id|path)?|index|unnamed0")
_NUMBER = re.compile(r"[-+]?[0-9]{1,15}([.,][0-9]*)?([eE][-+]?[0-9]{1,2})?")
_TRUTH = {"false": 0.0, "true": 1.0}
_SEPARATORS = "\t;,| "
_EXCELS_HINT = re.compile(r'"?sep=(.)"?[,;]*\r?\n')
_SPACE_AND_DECIMAL_COMMA = re.compile(r"[^,]+\.\w+ +[0-9]+,0+ *")
_MOST_TITLE_ROWS = 20
_LINES_THAT_TELL_THE_SEPARATOR = 100

Row = list[str]


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else _TRUTH.get(cell.lower())


def _plain(heading: str) -> str:
    """ClassId, class_id and "Class ID" are one heading."""
    return re.sub(r"[\W_]", "", heading.lower())


def is_label_heading(heading: str) -> bool:
    return bool(_LABEL_HEADING.fullmatch(_plain(heading)))


def is_sample_heading(heading: str) -> bool:
    """An empty heading is one too, since pandas gives its index none."""
    return bool(_SAMPLE_HEADING.fullmatch(_plain(heading)))


@dataclasses.dataclass(eq=False)
class Column:
    position: int
    heading: str | None  # None if the file has no header.
    cells: Sequence[str]

    @functools.cached_property
    def numbers(self) -> list[float]:
        """Of those cells that are numbers."""
        return [value for value in map(_number, self.cells) if value is not None]

    @property
    def is_numeric(self) -> bool:
        return len(self.numbers) == len(self.cells)

    @property
    def first_text(self) -> int:
        """The first row that has no number here."""
        return next(row for row, cell in enumerate(self.cells) if _number(cell) is None)

    def __str__(self) -> str:
        name = f'"{self.heading}"' if self.heading else self.position
        return f"{name} ({', '.join(self.cells[:3])}{', ...' if self.cells[3:] else ''})"


def _has_number(row: Iterable[str]) -> bool:
    return any(_number(cell) is not None for cell in row)


def _is_known_header(row: Row) -> bool:
    if _has_number(row):  # pandas numbers the columns that have no names.
        return is_sample_heading(row[0]) and row[1:] == [*map(str, range(len(row) - 1))]
    return any(is_label_heading(cell) or is_sample_heading(cell) for cell in row if cell)


def _split(text: str, separator: str, name: str) -> tuple[Row | None, list[Row]]:
    """The header and the rows under it. Any rows above the header are a title."""
    try:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        rows = [[cell.strip() for cell in row] for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise UserError(f"{name} isn't CSV: {error}.", "Save it as CSV.") from error
    if separator == " ":
        rows = [row if row[-1] else row[:-1] for row in rows]
    widths = sorted(map(len, rows[-_LINES_THAT_TELL_THE_SEPARATOR:]))
    is_whole = [len(row) in (len(rows[-1]), widths[len(widths) // 2]) for row in rows]
    top = range(min(len(rows), _MOST_TITLE_ROWS))
    if known := [at for at in top if is_whole[at] and _is_known_header(rows[at])]:
        # Excel pads a title to the table's width, so a title may pass for the header.
        start = known[-1] + 1
        while not all(rows[start - 1][1:]) and rows[start:] and not _has_number(rows[start]):
            start += 1
    else:
        start = next((at for at in top if is_whole[at] and _has_number(rows[at])), 0)
    body = rows[start:]
    has_header = start > 0 and bool(body) and len(rows[start - 1]) == len(body[0])
    return rows[start - 1] if has_header else None, body


def _separator(text: str, name: str) -> str:
    """The last lines tell it, since a title may have any punctuation."""
    lines = [line for line in text.splitlines() if line.strip()]
    last = lines[-_LINES_THAT_TELL_THE_SEPARATOR:]
    found = (x for x in _SEPARATORS if x in last[-1] and 2 * sum(x in y for y in last) >= len(last))
    separator = next(found, ";")
    if separator == "," and _split(start := "\n".join(lines[:100]), ",", name)[0] is None:
        # The commas may be decimal ones, as in "a.npy 3,0", or in "3,0" under one heading.
        header, rows = _split(start, " ", name)
        if all(map(_SPACE_AND_DECIMAL_COMMA.fullmatch, last)) or (
            header and all(re.fullmatch(r"[0-9]+,0+", row[-1]) for row in rows)
        ):
            return " "
    return separator


def read_columns(text: str, name: str) -> list[Column]:
    """Errors call the file `name`."""
    hint = _EXCELS_HINT.match(text.lstrip())
    text = text.lstrip()[hint.end() :] if hint else text
    header, rows = None, list[Row]()
    if text.strip():
        header, rows = _split(text, hint[1] if hint else _separator(text, name), name)
    if not rows:
        raise UserError(f"{name} has no labels.", "Give one label for each sample.")
    for row in rows:
        if len(row) != len(rows[0]):
            raise UserError(
                f"{name} has the row {shorten(','.join(row))}, whose number of cells is"
                f" {len(row)}, and the row {shorten(','.join(rows[0]))}, with {len(rows[0])}.",
                "Give every row the same columns.",
            )
    columns = [
        Column(at, header[at] if header else None, cells)
        for at, cells in enumerate(zip(*rows, strict=True))
    ]
    return [each for each in columns if any(each.cells) or each.heading]


def describe(columns: Iterable[Column], name: str) -> str:
    return f"{name} has the columns {listing(columns)}"
