"""Reads the text that iree-compile dumps: configured MLIR, and each backend's listings."""

import collections
import re
from collections.abc import Iterator
from pathlib import Path

from iree_bench.compile.layers import unescaped

_SYMBOL = r'(?P<name>"(?:[^"\\]|\\.)*"|[\w$.]+)'
_EXPORT = re.compile(rf"hal\.executable\.export public @{_SYMBOL}")
_SETTING = re.compile(r"\b(lowering_config|translation_info) = #[\w.]+<")
_OPERATION = re.compile(r"\b[a-z_]+\.[a-z_][\w.]*")
_BRACKET = re.compile("(?<!-)>|<")
_FLAGS = re.MULTILINE | re.DOTALL
# By the file's suffix.
_FUNCTIONS = {
    ".s": re.compile(rf"^(?!\.){_SYMBOL}:\n\.Lfunc_begin\d+:\n(?P<body>.*?)^\.Lfunc_end", _FLAGS),
    ".ptx": re.compile(rf"^\.visible \.entry {_SYMBOL}\(.*?^\{{\n(?P<body>.*?)^\}}", _FLAGS),
    ".spirv.mlir": re.compile(rf"^  spirv\.func @{_SYMBOL}[^\n]*\n(?P<body>.*?)^  \}}", _FLAGS),
}
# Directives, and the labels that only debug information uses.
_NO_CODE = re.compile(r"^(\s+\..*|\.Ltmp\d+:|\s*)\n", re.MULTILINE)
# It may follow a predicate, as in PTX, or the results, as in SPIR-V.
_MNEMONIC = re.compile(r"^\s+(?:@!?%\w+\s+|%[^=\n]*= )?([a-z][\w.]*)", re.MULTILINE)


def _name(symbol: str) -> str:
    return unescaped(symbol[1:-1]) if symbol.startswith('"') else symbol


def exports(mlir: str) -> list[str]:
    return [_name(match["name"]) for match in _EXPORT.finditer(mlir)]


def _inside_brackets(line: str, start: int) -> str:
    depth = 1
    for bracket in _BRACKET.finditer(line, start):
        depth += 1 if bracket[0] == "<" else -1
        if not depth:
            return line[start : bracket.start()]
    return line[start:]


def configuration(mlir: str) -> Iterator[str]:
    """The pipeline, and then each operation's tile sizes."""
    for line in mlir.splitlines():
        if setting := _SETTING.search(line):
            text = _inside_brackets(line, setting.end())
            operation = _OPERATION.search(line[: setting.start()])
            is_tiling = setting[1] == "lowering_config"
            yield f"{operation[0]}: {text}" if is_tiling and operation else text


def functions(path: Path) -> Iterator[tuple[str, str]]:
    """Each function's name and code, if the file is a listing."""
    for suffix, pattern in _FUNCTIONS.items():
        for match in pattern.finditer(path.read_text()) if path.name.endswith(suffix) else ():
            yield _name(match["name"]), _NO_CODE.sub("", match["body"])


def instruction_mix(assembly: str) -> dict[str, int]:
    return dict(collections.Counter(_MNEMONIC.findall(assembly)).most_common())
