"""Writes Starlark, laid out as buildifier would have it."""

import re
from collections.abc import Iterable, Mapping

from iree_bench.base.errors import shorten


def _quote(text: str) -> str:
    """Bazel reads raw UTF-8, and no \\u escapes."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", text)
    return '"{}"'.format(re.sub(r"[\x00-\x1f]", lambda c: f"\\{ord(c[0]):03o}", escaped))


def _block(opening: str, items: Iterable[str], closing: str) -> str:
    lines = "".join(f"{item},\n" for item in items)
    # Not splitlines, which would also split inside a string.
    indented = re.sub(r"(?m)^(?=.)", "    ", lines)
    return f"{opening}\n{indented}{closing}" if lines else opening + closing


def literal(value: object, *, expand_lists: bool = False) -> str:
    """A dict has a line for each entry. A list takes one line, unless it is to be expanded."""
    if isinstance(value, dict):
        return _block("{", (f"{literal(k)}: {literal(v)}" for k, v in value.items()), "}")
    if isinstance(value, list | tuple):
        items = [*map(literal, value)]
        return _block("[", items, "]") if expand_lists else f"[{', '.join(items)}]"
    return _quote(value) if isinstance(value, str) else repr(value)


def call(function: str, arguments: Mapping[str, object], *, expand_lists: bool = False) -> str:
    """Empty arguments are left out."""
    values = {name: literal(v, expand_lists=expand_lists) for name, v in arguments.items() if v}
    return _block(f"{function}(", map(" = ".join, values.items()), ")")


def comment(text: object) -> str:
    return f"# {shorten(text)}"
