"""Adds declarations to the user's MODULE.bazel and BUILD file, and keeps all that they hold."""

import ast
import contextlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from iree_bench.base import files
from iree_bench.base.errors import UserError, shorten
from iree_bench.bazel import starlark
from iree_bench.bazel.client import RULES, Bazel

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


def _refuse_taken(names: Iterable[str], added: Sequence[Call], file: str) -> None:
    for taken in sorted({*names} & {each.name for each in added}):
        raise UserError(f"{file} already declares {taken}.", "Choose another --name.")


def _appended(text: str, blocks: Sequence[str]) -> str:
    return "\n\n".join(filter(None, [text.rstrip("\n"), *blocks])) + "\n"


def _is_our_extension(value: ast.expr) -> bool:
    """One with options, such as dev_dependency, isn't always there for a BUILD file."""
    return (
        isinstance(value, ast.Call)
        and ast.unparse(value.func) == "use_extension"
        and _strings(value.args) == [_EXTENSIONS, "iree"]
        and not value.keywords
    )


def with_repositories(text: str, tags: Sequence[Call]) -> str:
    """The text of a MODULE.bazel."""
    tree = _parse(text, "MODULE.bazel")
    named = [x.value for call in _calls(tree) for x in call.keywords if x.arg == "name"]
    _refuse_taken(_strings(named), tags, "MODULE.bazel")
    values = {ast.unparse(x.targets[0]): x.value for x in tree.body if isinstance(x, ast.Assign)}
    proxies = [name for name, value in values.items() if _is_our_extension(value)]
    taken = {each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}
    names = itertools.chain(["iree", "iree_bench"], map("iree_bench_{}".format, itertools.count(2)))
    proxy = proxies[0] if proxies else next(name for name in names if name not in taken)
    lines = [
        *([] if proxies else [f'{proxy} = use_extension("{_EXTENSIONS}", "iree")']),
        *(str(tag._replace(function=f"{proxy}.{tag.function}")) for tag in tags),
        f"use_repo({proxy}, {', '.join(starlark.literal(tag.name) for tag in tags)})",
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
    loaded = _with_loads(text, _parse(text, file), {each.function for each in targets})
    return _appended(loaded, [*map(str, targets)])


def _read(path: Path) -> str:
    return files.read_text(path).replace("\r\n", "\n") if path.exists() else ""


def _copy(source: Path, copy: Path) -> None:
    with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, Path(scratch, "copy"))
        Path(scratch, "copy").rename(copy)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _overwrite(path: Path, contents: bytes) -> None:
    """A link stays a link, and the file keeps its mode and, if that is allowed, its owner."""
    with files.replacing(path := path.resolve()) as partial:
        partial.write_bytes(contents)
        if path.exists():
            with contextlib.suppress(PermissionError):
                os.chown(partial, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, partial)


def _target_names(bazel: Bazel, package: str, failure: UserError) -> list[str]:
    """Only Bazel knows what a comprehension or a macro declares."""
    try:
        labels = bazel.output("query", f'"//{package}:*"', "--output=label", "--nokeep_going")
    except UserError as error:
        raise failure from error
    return [label.partition(":")[2] for label in labels.splitlines()]


def write(
    bazel: Bazel,
    root: Path,
    package: Path,
    tags: Sequence[Call],
    targets: Sequence[Call],
    foreign: Sequence[Path],
) -> list[Path]:
    """Copies the `foreign` files into the package. Returns what it wrote.

    If the package then doesn't load, everything is put back as it was.
    """
    module, build = root / "MODULE.bazel", build_file(package)
    name, shown = "/".join(package.relative_to(root).parts), str(build.relative_to(root))
    if tags and not module.is_file():
        raise UserError("This workspace has no MODULE.bazel.", _PASTE)
    texts = {module: with_repositories(_read(module), tags)} if tags else {}
    texts[build] = with_targets(_read(build), targets, shown)
    before = {path: path.read_bytes() for path in texts if path.exists()}
    for path in (path for path in before if not os.access(path, os.W_OK)):
        raise UserError(f"{path.relative_to(root)} is read-only.", _PASTE)
    copies = {package / each.name: each for each in foreign}
    for copy in filter(os.path.lexists, copies):
        raise UserError(
            f"{copy} exists, so {copies[copy]} can't be copied.", "Add that one instead."
        )
    if build in before:
        broken = UserError(f"{shown} doesn't load as it is.", "Mend the error above first.")
        _refuse_taken(_target_names(bazel, name, broken), targets, shown)

    with contextlib.ExitStack() as undo:
        for copy, source in copies.items():
            undo.callback(_remove, copy)
            _copy(source, copy)
        for path, text in texts.items():
            if path in before:
                undo.callback(_overwrite, path, before[path])
            else:
                undo.callback(_remove, path)
            has_crlf = b"\r\n" in before.get(path, b"")
            _overwrite(path, (text.replace("\n", "\r\n") if has_crlf else text).encode())
        cause = f"{shown} doesn't load with the new declarations, so nothing was changed."
        remedy = "Bazel's error is above. Choose another --name, or leave out --write."
        _target_names(bazel, name, UserError(cause, remedy))
        undo.pop_all()
    return [*copies, *texts]
