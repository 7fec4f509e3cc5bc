"""Adds declarations to the user's MODULE.bazel and BUILD file, and keeps all that they hold."""

import ast
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from iree_bench.base import files
from iree_bench.base.errors import UserError, shorten
from iree_bench.bazel import starlark
from iree_bench.bazel.client import RULES

_DEFS = f"{RULES}bench_rules:defs.bzl"
_EXTENSIONS = f"{RULES}bench_rules:extensions.bzl"
_PASTE = "Leave out --write, and paste what is printed."


class Call(NamedTuple):
    """A rule, or a tag of the module extension."""

    function: str
    attributes: Mapping[str, Any]
    notes: Sequence[object] = ()

    @property
    def name(self) -> str:
        return str(self.attributes["name"])

    def __str__(self) -> str:
        call = starlark.call(self.function, self.attributes)
        return "\n".join([*map(starlark.comment, self.notes), call])


def build_file(package: Path) -> Path:
    """Bazel prefers the longer name, too."""
    paths = [package / "BUILD.bazel", package / "BUILD"]
    return next((path for path in paths if path.is_file()), paths[0])


def _parse(text: str, file: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (RecursionError, SyntaxError, ValueError) as error:
        raise UserError(f"{file} can't be read: {shorten(error)}.", _PASTE) from error


def _calls(tree: ast.AST, function: str | None = None) -> Iterator[ast.Call]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and function in (None, ast.unparse(node.func)):
            yield node


def _strings(nodes: Sequence[ast.expr]) -> list[str]:
    return [x.value for x in nodes if isinstance(x, ast.Constant) and isinstance(x.value, str)]


def _refuse_taken(tree: ast.Module, added: Sequence[Call], file: str) -> None:
    named = [x.value for call in _calls(tree) for x in call.keywords if x.arg == "name"]
    for taken in sorted({*_strings(named)} & {each.name for each in added}):
        raise UserError(f"{file} already declares {taken}.", "Choose another --name.")


def _appended(text: str, blocks: Sequence[str]) -> str:
    return "\n\n".join(filter(None, [text.rstrip("\n"), *blocks])) + "\n"


def with_repository(text: str, tag: Call) -> str:
    """The text of a MODULE.bazel."""
    tree = _parse(text, "MODULE.bazel")
    _refuse_taken(tree, [tag], "MODULE.bazel")
    proxies = [
        ast.unparse(each.targets[0])
        for each in tree.body
        if isinstance(each, ast.Assign)
        and any(_EXTENSIONS in _strings(x.args) for x in _calls(each, "use_extension"))
    ]
    proxy = proxies[0] if proxies else "iree"
    lines = [
        *([] if proxies else [f'iree = use_extension("{_EXTENSIONS}", "iree")']),
        str(tag._replace(function=f"{proxy}.{tag.function}")),
        f"use_repo({proxy}, {starlark.literal(tag.name)})",
    ]
    return _appended(text, ["\n".join(lines)])


def _with_loads(text: str, tree: ast.Module, rules: set[str]) -> str:
    loads, lines = [*_calls(tree, "load")], text.split("\n")
    if not (lacking := rules - {name for each in loads for name in _strings(each.args[1:])}):
        return text
    # After the other loads, or else after the comments and the docstring that open the file.
    first = next((x for x in tree.body if not _strings([getattr(x, "value", x)])), None)
    start = first.lineno - 1 if first else len(lines)
    while first and start and lines[start - 1].startswith("#"):
        start -= 1
    start = end = max((each.end_lineno or 0 for each in loads), default=start)
    for each in loads:
        if lines[each.lineno - 1] == _load(own := _strings(each.args[1:])):
            start, end, lacking = each.lineno - 1, each.lineno, lacking | {*own}
            break
    lines[start:end] = [_load(sorted(lacking)), *([] if loads else [""])]
    return "\n".join(lines).lstrip("\n")


def _load(names: Sequence[str]) -> str:
    return f"load({', '.join(map(starlark.literal, [_DEFS, *names]))})"


def with_targets(text: str, targets: Sequence[Call], file: str = "BUILD.bazel") -> str:
    """The text of a BUILD file."""
    _refuse_taken(tree := _parse(text, file), targets, file)
    loaded = _with_loads(text, tree, {each.function for each in targets})
    return _appended(loaded, [*map(str, targets)])


def _read(path: Path) -> str:
    return files.read_text(path).replace("\r\n", "\n") if path.exists() else ""


def _copy(source: Path, copy: Path) -> None:
    with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, Path(scratch, "copy"))
        Path(scratch, "copy").rename(copy)


def write(
    root: Path, package: Path, tag: Call | None, targets: Sequence[Call], foreign: Sequence[Path]
) -> list[Path]:
    """Copies the `foreign` files into the package. Returns what it wrote."""
    module, build = root / "MODULE.bazel", build_file(package)
    if tag and not module.is_file():
        raise UserError("This workspace has no MODULE.bazel.", _PASTE)
    texts = {module: with_repository(_read(module), tag)} if tag else {}
    texts[build] = with_targets(_read(build), targets, str(build.relative_to(root)))
    copies = {package / each.name: each for each in foreign}
    for copy in filter(Path.exists, copies):
        raise UserError(
            f"{copy} exists, so {copies[copy]} can't be copied.", "Add that one instead."
        )
    for copy, source in copies.items():
        _copy(source, copy)
    for path, text in texts.items():
        has_crlf = path.exists() and b"\r\n" in path.read_bytes()
        files.write(path.resolve(), (text.replace("\n", "\r\n") if has_crlf else text).encode())
    return [*copies, *texts]
