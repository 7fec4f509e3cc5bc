"""The options that a search may set, from our file and a user's."""

import os
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from iree_bench.base import process
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.base.files import read_text
from iree_bench.tables.architectures import ARCHITECTURES
from iree_bench.tables.backends import BACKENDS
from iree_bench.tables.metrics import METRICS
from iree_bench.tables.presets import PRESETS

OBJECTIVES = [row.name for row in METRICS.values() if row.is_objective]

_Name = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9_.-]+\Z")]
_Flag = Annotated[str, msgspec.Meta(pattern=r"\A--?\w[\w-]*(=[^\x00-\x1f]*)?\Z")]

_BUILT_IN = Path(__file__).with_name("space.toml")
_MAX_BYTES = 1 << 20
_MAX_CHOICES = 500
_REMEDY = 'Write each option as [NAME], then lines like choices.NAME.flags = ["--flag=value"].'


def flag_name(flag: str) -> str:
    return flag.lstrip("-").partition("=")[0]


def _refuse_unknown(given: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise ValueError(f"{unknown[0]!r} isn't one of {', '.join(known)}")


def _includes(only_for: Sequence[str], architecture: str) -> bool:
    names = {architecture, *(["llvm-cpu"] if architecture in ARCHITECTURES else [])}
    return not only_for or not names.isdisjoint(only_for)


class Choice(msgspec.Struct, forbid_unknown_fields=True):
    flags: tuple[_Flag, ...] = ()
    rewrites: tuple[_Name, ...] = ()
    preset: str | None = None
    only_for: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _refuse_unknown([] if self.preset is None else [self.preset], [*PRESETS])
        _refuse_unknown(self.only_for, [*ARCHITECTURES, *BACKENDS])


class Option(msgspec.Struct, forbid_unknown_fields=True):
    """Choices of which a candidate has at most one."""

    choices: dict[_Name, Choice] = {}
    only_for: list[str] = []
    helps: list[str] = []

    def __post_init__(self) -> None:
        _refuse_unknown(self.only_for, [*ARCHITECTURES, *BACKENDS])
        _refuse_unknown(self.helps, OBJECTIVES)

    def owns(self, flag: str) -> bool:
        names = {flag_name(each) for choice in self.choices.values() for each in choice.flags}
        return flag_name(flag) in names

    def owns_rewrite(self, rewrite: str) -> bool:
        return any(rewrite in choice.rewrites for choice in self.choices.values())

    @property
    def owns_preset(self) -> bool:
        return any(choice.preset for choice in self.choices.values())

    def applies_to(self, architecture: str) -> bool:
        return _includes(self.only_for, architecture)


Space = dict[str, Option]


def parse(text: str, name: str) -> Space:
    """Errors call the file `name`."""
    where = name
    try:
        tables, space = tomllib.loads(text), {}
        for option, table in tables.items():
            where = f"The option {shorten(option)!r} of {name}"
            option = msgspec.convert(option, _Name)
            space[option] = msgspec.convert(table, Option)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise UserError(f"{where} can't be read: {shorten(error)}.", _REMEDY) from error
    if sum(len(option.choices) for option in space.values()) > _MAX_CHOICES:
        raise UserError(f"{name} has more than {_MAX_CHOICES} choices.", "Remove some.")
    return space


def read(path: Path) -> Space:
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        raise UserError(f"{path} is larger than {_MAX_BYTES >> 20} MiB.", "Check the path.")
    return parse(read_text(path), str(path))


def built_in() -> Space:
    return read(_BUILT_IN)


def joined(own: Space, only: Sequence[str] = ()) -> Space:
    """A user's options, then those of ours that they don't replace."""
    space = own | {name: option for name, option in built_in().items() if name not in own}
    for name in only:
        if name not in space:
            raise UserError(f"There is no option {shorten(name)!r}.", f"Use {listing(space)}.")
    return {name: option for name, option in space.items() if name in only or not only}


def for_architecture(space: Space, architecture: str) -> Space:
    def narrowed(option: Option) -> Option:
        kept = {k: x for k, x in option.choices.items() if _includes(x.only_for, architecture)}
        return msgspec.structs.replace(option, choices=kept)

    return {name: narrowed(each) for name, each in space.items() if each.applies_to(architecture)}


def in_order(space: Space, objective: str) -> Space:
    """The search starts from the objective's preset, and then tries the options that help it."""

    def helps(choice: Choice) -> bool:
        return bool(choice.preset and objective in PRESETS[choice.preset].helps)

    for option in space.values():
        option.choices = dict(sorted(option.choices.items(), key=lambda each: not helps(each[1])))
    ranks = {name: (not x.owns_preset, objective not in x.helps) for name, x in space.items()}
    return {name: space[name] for name in sorted(space, key=ranks.__getitem__)}


def refusals(compiler: Path, space: Space) -> Iterator[tuple[str, str, str]]:
    """The option, the choice and the compiler's words, for each choice that it won't parse."""
    with tempfile.NamedTemporaryFile(suffix=".mlir") as empty:
        for option_name, option in space.items():
            for name, choice in option.choices.items():
                command = [str(compiler), empty.name, "--compile-to=input", *choice.flags]
                try:
                    process.run([*command, "-o", os.devnull], remedy="")
                except process.ToolError as error:
                    yield option_name, name, " ".join(error.summary)
