"""Finds the reductions in the generic text of a kernel."""

import re
from collections.abc import Callable

_REDUCTION = re.compile(
    r'^( +)\S+ = "linalg\.generic".*iterator_type<reduction>.*\n(?:(?!\1\}).*\n)*', re.MULTILINE
)


def edit_each(source: str, edit: Callable[[str], str]) -> str:
    """`edit` gets the line that opens a reduction, and the lines of its body."""
    return _REDUCTION.sub(lambda found: edit(found[0]), source)
