"""Finds which of the source model's layers each kernel computes, from where it is called."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import raise_unless_repeatable

_UNTIL_DISPATCHES = [
    "--compile-to=flow",
    "--mlir-elide-elementsattrs-if-larger=8",
    "--mlir-elide-resource-strings-if-larger=8",
    "--mlir-print-debuginfo",
    "--mlir-print-local-scope",
    "--mlir-print-op-on-diagnostic=false",
]
_STRING = r'"((?:[^"\\]|\\.)*)"'
_CALL = re.compile(rf"flow\.dispatch @\S+?::@(?:{_STRING}|([\w$.]+)).*? loc\((.*)")
_PLACE = re.compile(_STRING + r"(?::(\d+))?")


def unescaped(text: str) -> str:
    """MLIR escapes a byte as two hexadecimal digits."""
    data = re.sub(
        rb"\\([0-9A-F]{2}|.)",
        lambda match: bytes.fromhex(match[1].decode()) if len(match[1]) == 2 else match[1],
        text.encode(),
    )
    return data.decode(errors="replace")


def names_in(location: str) -> list[str]:
    """Each name in a location, or else file and line."""
    places = _PLACE.finditer(location)
    return [*dict.fromkeys(unescaped(":".join(filter(None, x.groups()))) for x in places)]


def parse(lines: Iterable[str]) -> dict[str, list[str]]:
    """A layer is the first name in a call's location, or else the first file and line."""
    layers: dict[str, dict[str, None]] = {}
    for call in filter(None, map(_CALL.search, lines)):
        if names := names_in(call[3]):
            layers.setdefault(call[2] or unescaped(call[1]), {})[names[0]] = None
    return {kernel: [*names] for kernel, names in layers.items()}


def find(compiler: Path, mlir: Path, flags: Sequence[str]) -> dict[str, list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "flow.mlir")
        try:
            process.run([compiler, mlir, *flags, *_UNTIL_DISPATCHES, "-o", output], remedy="")
        except process.ToolError as error:
            raise_unless_repeatable(error)
            return {}  # The compile itself reports it.
        with output.open() as lines:
            return parse(lines)
