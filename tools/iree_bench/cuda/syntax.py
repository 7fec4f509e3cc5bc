"""The forms of an instruction, written much as NVIDIA's manual writes them.

In `add [rn|rz] [ftz] f32`, a bar separates choices, and what is in brackets may be left out.
"""

import functools
import itertools
import re
from collections.abc import Iterator


def _choices(syntax: str) -> list[list[str]]:
    """For each word. An empty choice leaves the word out."""
    return [word.strip("[]").split("|") + [""] * word.startswith("[") for word in syntax.split()]


@functools.cache
def _pattern(syntax: str) -> re.Pattern[str]:
    words = ("|".join(each and rf"\.{each}" for each in word) for word in _choices(syntax))
    return re.compile("".join(f"(?:{word})" for word in words))


def allows(syntax: str, opcode: str) -> bool:
    return bool(_pattern(syntax).fullmatch(f".{opcode}"))


def opcodes(syntax: str) -> Iterator[str]:
    for words in itertools.product(*_choices(syntax)):
        yield ".".join(filter(None, words))
