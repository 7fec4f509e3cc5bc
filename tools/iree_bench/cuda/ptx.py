"""Parses PTX, as LLVM writes it."""

import dataclasses
import enum
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from iree_bench.base.errors import UserError, shorten
from iree_bench.cuda.scalars import SCALARS, Scalar

_IGNORED = re.compile(
    r"//[^\n]*|/\*(?s:.*?)\*/|^\s*\.(?:loc|file|version|target|address_size)\b.*"
    r"|\.section\s[^{]*\{[^}]*\}|\.pragma\s[^;]*;",
    re.MULTILINE,
)
_LINKAGE = r"(?:\.(?:visible|weak|extern)\s+)*"
_FUNCTION = re.compile(
    rf"{_LINKAGE}\.(?P<kind>entry|func)\s*(?:\((?P<results>[^)]*)\))?\s*(?P<name>[\w$]+)\s*"
    r"(?:\((?P<parameters>[^)]*)\))?(?P<directives>[^{;]*)(?P<end>[{;])"
)
_VARIABLE = re.compile(
    rf"{_LINKAGE}\.(?P<space>const|global|local|param|shared)\s+(?:\.align\s+(?P<align>\d+)\s+)?"
    r"\.(?P<type>\w+)\s+(?:\.ptr[^.]*(?:\.\w+\s+)*?(?:\.align\s+\d+\s+)?)?(?P<name>[\w$]+)"
    r"(?:\[(?P<count>\d*)\])?(?:\s*=\s*\{?(?P<values>[^}]*)\}?)?"
)
_REGISTERS = re.compile(r"\.reg\s*\.(\w+)\s*(.*)")
_INSTRUCTION = re.compile(r"(?:@(\S+) )?([a-z][\w.:]*) ?(.*)")
_OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s][^,]*")
_NEXT = re.compile(r"\s*([{}]|[\w$]+:(?!:)|[^;]*;)")
_SPACE = re.compile(r"\s*")


def unsupported(what: str) -> UserError:
    return UserError(
        f"The emulator doesn't know {shorten(what)}.",
        "Run the module on a GPU, or compile it without the flag that brings this in.",
    )


class Variable(NamedTuple):
    space: str
    name: str
    alignment: int
    size: int | None  # The launch gives that of dynamic shared memory.
    contents: bytes = b""  # The rest is zero.


class Registers(NamedTuple):
    type: Scalar
    names: list[str]


class Label(NamedTuple):
    name: str


class Brace(enum.Enum):
    OPEN = "{"
    CLOSE = "}"


class Instruction(NamedTuple):
    text: str
    guard: str | None  # The predicate under which it runs.
    opcode: str
    operands: list[str]


Statement = Variable | Registers | Label | Brace | Instruction


class Function(NamedTuple):
    name: str
    is_kernel: bool
    parameters: list[Variable]  # Any that return its results come first.
    max_threads: int | None
    body: list[Statement]


@dataclasses.dataclass
class Module:
    variables: list[Variable] = dataclasses.field(default_factory=list)
    functions: list[Function] = dataclasses.field(default_factory=list)


def number(text: str) -> int | None:
    """The bits of a literal, or None for anything else."""
    if re.fullmatch(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}", text):
        return int(text[2:], 16)
    is_integer = re.fullmatch(r"-?(0[xX][0-9a-fA-F]+|0|[1-9]\d*)U?", text)
    return int(text.removesuffix("U"), 0) % (1 << 64) if is_integer else None


def elements(operand: str) -> list[str]:
    """Those of a vector or of a list. Any other operand is its own only element."""
    return operand.strip("{}()").replace(",", " ").split()


def _variable(text: str) -> Variable:
    found = _VARIABLE.fullmatch(text.strip())
    values = [*map(number, elements(found["values"] or ""))] if found else []
    if not found or found["type"] not in SCALARS or None in values:
        raise unsupported(f"the declaration `{text}`")
    width = SCALARS[found["type"]].bits // 8
    size = None if found["count"] == "" else width * int(found["count"] or 1)
    contents = b"".join((each or 0).to_bytes(8, "little")[:width] for each in values)
    return Variable(found["space"], found["name"], int(found["align"] or width), size, contents)


def _registers(type_: str, listed: str) -> Registers:
    names = []
    for name, count in re.findall(r"([%\w$]+)(?:<(\d+)>)?", listed):
        names += [f"{name}{index}" for index in range(int(count))] if count else [name]
    return Registers(SCALARS[type_], names)


def _statement(text: str) -> Statement:
    if text in ("{", "}"):
        return Brace(text)
    if text.endswith(":"):
        return Label(text[:-1])
    text = " ".join(text[:-1].split())
    if (found := _REGISTERS.fullmatch(text)) and found[1] in SCALARS:
        return _registers(*found.groups())
    if found := _INSTRUCTION.fullmatch(text):
        return Instruction(text, found[1], found[2], [*map(str.strip, _OPERAND.findall(found[3]))])
    return _variable(text)


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._position = _IGNORED.sub("", text), 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._position):
            self._position = found.end()
        return found

    def has_more(self) -> bool:
        self.take(_SPACE)
        return self._position < len(self._text)

    def next(self) -> str:
        if not (found := self.take(_NEXT)):
            raise unsupported(f"the PTX that ends with `{self._text[-60:]}`")
        return found[1]

    def body(self) -> Iterator[Statement]:
        """Reads to the brace that ends a function."""
        depth = 1
        while True:
            statement = _statement(self.next())
            depth += (statement is Brace.OPEN) - (statement is Brace.CLOSE)
            if not depth:
                return
            yield statement


def _function(header: re.Match[str], body: list[Statement]) -> Function:
    listed = ",".join(filter(None, [header["results"], header["parameters"]])).split(",")
    parameters = [_variable(each) for each in listed if each.strip()]
    limit = re.search(r"\.(?:max|req)ntid([\d,\s]+)", header["directives"])
    max_threads = math.prod(map(int, elements(limit[1]))) if limit else None
    return Function(header["name"], header["kind"] == "entry", parameters, max_threads, body)


def parse(text: str) -> Module:
    reader, module = _Reader(text), Module()
    while reader.has_more():
        if not (header := reader.take(_FUNCTION)):
            module.variables.append(_variable(reader.next().removesuffix(";")))
        elif header["end"] == "{":
            module.functions.append(_function(header, [*reader.body()]))
    return module
