"""The knobs that a search may turn, from our file and a user's."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec

from iree_bench.errors import UserError, listing, shorten
from iree_bench.results.reading import read_text

Objective = Literal["latency", "kernel_instructions", "module_size", "peak_memory"]
OBJECTIVES = get_args(Objective)

_Cpu = Literal["aarch64", "riscv32", "riscv64", "x86_64"]
_Name = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9_.-]+\Z")]
_Flag = Annotated[str, msgspec.Meta(pattern=r"\A--?\w[\w-]*(=[^\x00-\x1f]*)?\Z")]

_BUILT_IN = Path(__file__).with_name("space.toml")
_MAX_BYTES = 1 << 20
_MAX_CHOICES = 500
_REMEDY = 'Write each knob as [NAME], then lines like choices.NAME.flags = ["--flag=value"].'


def flag_name(flag: str) -> str:
    return flag.lstrip("-").partition("=")[0]


class Choice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    flags: tuple[_Flag, ...] = ()
    mends: tuple[_Name, ...] = ()


class Knob(msgspec.Struct, forbid_unknown_fields=True):
    """Choices of which a candidate has at most one."""

    choices: dict[_Name, Choice] = {}
    only_for: list[_Cpu | Literal["llvm-cpu", "cuda", "vmvx", "vulkan"]] = []
    helps: list[Objective] = []

    def owns(self, flag: str) -> bool:
        names = {flag_name(each) for choice in self.choices.values() for each in choice.flags}
        return flag_name(flag) in names

    def owns_mend(self, mend: str) -> bool:
        return any(mend in choice.mends for choice in self.choices.values())

    def applies_to(self, architecture: str) -> bool:
        names = {architecture, *(["llvm-cpu"] if architecture in get_args(_Cpu) else [])}
        return not self.only_for or not names.isdisjoint(self.only_for)


Space = dict[str, Knob]


def parse(text: str, name: str) -> Space:
    """Errors call the file `name`."""
    where = name
    try:
        tables, space = tomllib.loads(text), {}
        for knob, table in tables.items():
            where = f"The knob {shorten(knob)!r} of {name}"
            space[msgspec.convert(knob, _Name)] = msgspec.convert(table, Knob)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise UserError(f"{where} can't be read: {shorten(error)}.", _REMEDY) from error
    if sum(len(knob.choices) for knob in space.values()) > _MAX_CHOICES:
        raise UserError(f"{name} has more than {_MAX_CHOICES} choices.", "Remove some.")
    return space


def read(path: Path) -> Space:
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        raise UserError(f"{path} is larger than {_MAX_BYTES >> 20} MiB.", "Check the path.")
    return parse(read_text(path), str(path))


def built_in() -> Space:
    return read(_BUILT_IN)


def joined(own: Space, only: Sequence[str] = ()) -> Space:
    """A user's knobs, then those of ours that they don't replace."""
    space = own | {name: knob for name, knob in built_in().items() if name not in own}
    for name in only:
        if name not in space:
            raise UserError(f"There is no knob {shorten(name)!r}.", f"Use {listing(space)}.")
    return {name: knob for name, knob in space.items() if name in only or not only}
