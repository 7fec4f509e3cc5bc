"""Reads a model from a path or a URL, and writes its declaration."""

import os
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from iree_bench.base import files
from iree_bench.base.errors import UserError
from iree_bench.bazel.client import RULES, Bazel, working_directory, workspace_root
from iree_bench.bazel.starlark import call, comment, literal
from iree_bench.contracts.model import Declaration, Metadata
from iree_bench.net import download, hub
from iree_bench.sources import sniffing
from iree_bench.sources.source import open_source
from iree_bench.tables.formats import FORMATS, SAVED_MODEL

_IMPORTERS = f"{RULES}tools/iree_bench/importers"
_RULES = f"{RULES}bench_rules"


class Request(NamedTuple):
    """`bench add`'s arguments of the same names."""

    source: str
    name: str | None
    format: str | None
    member: str | None
    entry_function: str | None
    inputs: list[str]
    outputs: list[str]
    fixed_inputs: dict[str, Any]
    data: list[str]


def default_name(file_name: str) -> str:
    """A name that suits both a target and a repository."""
    stem = re.sub(r"(\.[a-z][a-z0-9]{0,8})+$", "", file_name.lower())
    name = re.sub(r"[^a-z0-9]+", "_", stem).strip("_")
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def direct_url(url: str) -> str:
    """The file itself, where the address is that of its page on Hugging Face."""
    file = hub.file_at(url)
    return file.url if file else url


def repository(name: str, url: str, sha256: str) -> str:
    """What goes in MODULE.bazel."""
    file = hub.file_at(url)
    tag, where = (
        ("iree.huggingface_file", file._asdict()) if file else ("iree.url_file", {"url": url})
    )
    return "\n".join([
        "# MODULE.bazel",
        f'iree = use_extension("{_RULES}:extensions.bzl", "iree")',
        call(tag, {"name": name, **where, "sha256": sha256}),
        f"use_repo(iree, {literal(name)})",
    ])  # fmt: skip


def _existing(text: str) -> Path:
    # Not resolved: a link into the workspace is a file of the workspace.
    expanded = os.path.expanduser(text)  # noqa: PTH111 (Path's raises for ~nobody.)
    path = Path(os.path.normpath(working_directory().absolute() / expanded))
    if not (text and os.access(path, os.R_OK) and (path.is_file() or path.is_dir())):
        raise UserError(f"{text} can't be read.", "Give a file, a folder, or an http(s) URL.")
    return path


def _read(path: Path, data: list[Path], request: Request, bazel: Bazel) -> Metadata:
    """Asks the format's own importer, which Bazel installs if need be."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # Only the name tells the format of a file whose contents may be mistaken.
        named = sniffing.by_suffix(path)
        expected = request.format or (named if named and FORMATS[named].mistaken_for else None)
        source = open_source(path, scratch, member=request.member, expected=expected)
        keys = Declaration.__struct_fields__
        files.write_json(declared := scratch / "declared", {k: getattr(request, k) for k in keys})
        status = bazel.run_tool(
            f"{_IMPORTERS}:{source.format}",
            f"--target={path.name}",
            f"--src={path}",
            f"--declaration={declared}",
            f"--metadata={scratch / 'metadata'}",
            *(f"--data={each}" for each in data),
        )
        if status:
            raise UserError(
                f"{path.name} can't be declared as it is.",
                "The cause is above. Give an attribute as an option, such as --inputs.",
            )
        return files.read_json(scratch / "metadata", Metadata)


def _package_of(path: Path) -> Path:
    """The folder of the BUILD file that should declare `path`."""
    root = workspace_root().absolute()
    start = path.parent if path.is_relative_to(root) else working_directory().absolute()
    inside = [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]
    names = ("BUILD.bazel", "BUILD")
    return next((each for each in inside if any((each / n).is_file() for n in names)), root)


def _model(
    name: str, src: Path | str, data: list[Path], metadata: Metadata, request: Request
) -> str:
    package = _package_of(src if isinstance(src, Path) else working_directory().absolute() / name)
    local = [path for path in (src, *data) if isinstance(path, Path)]
    notes = [f"Copy {path} here first." for path in local if not path.is_relative_to(package)]
    if isinstance(src, Path):
        notes.append(f"The model's sha256 is {metadata.source_sha256}")

    def label(path: Path | str) -> str:
        if isinstance(path, str):
            return path
        return str(path.relative_to(package)) if path.is_relative_to(package) else path.name

    attributes = {
        "name": name,
        "src": label(src),
        "data": [label(path) for path in data],
        "entry_function": request.entry_function,
        "fixed_inputs": request.fixed_inputs,
        "format": metadata.format,
        "inputs": [str(tensor.type) for tensor in metadata.signature.inputs],
        "member": request.member,
        "outputs": request.outputs,
    }
    build_file = package.relative_to(workspace_root().absolute()) / "BUILD.bazel"
    notes += [f"Takes {tensor}" for tensor in metadata.signature.inputs]
    notes += [f"Returns {tensor}" for tensor in metadata.signature.outputs]
    load = f'load("{_RULES}:defs.bzl", "iree_model")\n'
    declaration = call("iree_model", attributes)
    return "\n".join([comment(build_file), load, *map(comment, notes), declaration])


def declare(bazel: Bazel, request: Request) -> str:
    if request.name and not re.fullmatch(r"[A-Za-z][\w.-]*", request.name, re.ASCII):
        raise UserError(f"{request.name!r} can't be a name.", "Use letters, digits, _, . and -.")
    data = [_existing(text) for text in request.data]
    if not download.is_url(request.source):
        path = _existing(request.source)
        path = path.parent if path.name == SAVED_MODEL else path
        name = request.name or default_name(path.name)
        # A target can't share its name with its source.
        name += "_model" * (name == path.name)
        return _model(name, path, data, _read(path, data, request, bazel), request)

    url = direct_url(request.source)
    with download.downloaded(url) as path:
        name = request.name or default_name(path.name)
        sha256, metadata = files.sha256(path), _read(path, data, request, bazel)
        download.hand_to_bazel(path, sha256, bazel.repository_cache())
    model = _model(name, f"@{name}", data, metadata, request)
    return f"{repository(name, url, sha256)}\n\n{model}"
