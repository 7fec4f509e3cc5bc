"""Writes Markdown."""

from collections.abc import Iterable, Sequence


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join([_row(headings), "|---" * len(headings) + "|", *map(_row, rows)])
