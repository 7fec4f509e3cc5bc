"""Reads `bench --help`, and renders it as Markdown."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reference import markdown

# An argument is indented by 2 and a command by 4. Its help follows, on that line or the next.
_ENTRY = re.compile(r"^( {2}| {4})(\S+(?: \S+)*)(?:(?: {2,}|\n {8,})(.*))?$", re.MULTILINE)
# Help's own options, the placeholder for commands, and a group's description.
_NO_ARGUMENT = re.compile(r"-h, .*|--helpfull|\{.*|ACTION|.*\w\.")


class Command(NamedTuple):
    words: tuple[str, ...]
    description: str
    arguments: dict[str, str]  # Each one's help, by how it is written.
    subcommands: dict[str, str]


def read(bench: Path, *words: str) -> Iterator[Command]:
    """The command, and then all those under it."""
    unwrapped = os.environ | {"COLUMNS": "10000", "NO_COLOR": "1"}
    text = subprocess.check_output([bench, *words, "--help"], env=unwrapped, text=True)
    command = Command(("bench", *words), text.split("\n\n")[1], {}, {})
    for indent, name, meaning in _ENTRY.findall(text):
        if not _NO_ARGUMENT.fullmatch(name):
            (command.arguments if len(indent) == 2 else command.subcommands)[name] = meaning
    yield command
    for name in command.subcommands:
        yield from read(bench, *words, name)


def render(bench: Path) -> Iterator[str]:
    """The blocks of the page."""
    for command in read(bench):
        name = " ".join(command.words)
        if len(command.words) > 1:
            yield f"{'#' * len(command.words)} {name}"
        yield command.description
        if command.subcommands:
            anchor = "#" + "-".join(command.words)
            rows = ([f"[`{k}`]({anchor}-{k})", v] for k, v in command.subcommands.items())
            yield markdown.table(["Command", "What it does"], rows)
        if bare := [each for each, meaning in command.arguments.items() if not meaning]:
            raise SystemExit(f"{name} {bare[0]} has no help. Give it some.")
        if command.arguments:
            rows = ([f"`{k}`", v] for k, v in command.arguments.items())
            yield markdown.table(["Argument", "Meaning"], rows)
