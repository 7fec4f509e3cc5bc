"""bench add"""

import argparse
import os
import re
import tempfile
from pathlib import Path

from iree_bench import files
from iree_bench.cli import declaration, download
from iree_bench.cli.bazel import RULES, Bazel, working_directory, workspace_root
from iree_bench.errors import UserError
from iree_bench.importers.metadata import Metadata
from iree_bench.sources import formats
from iree_bench.sources.source import open_source

HELP = "Print the declaration of a model, with its checksum and its signature."

_IMPORTERS = f"{RULES}tools/iree_bench/importers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="PATH_OR_URL", help="A file, or a SavedModel's folder.")
    parser.add_argument("--name", help="Default: the file's.")
    attributes = parser.add_argument_group("iree_model's attributes, where the file needs them")
    attributes.add_argument("--format", choices=formats.NAMES)
    attributes.add_argument("--member")
    attributes.add_argument("--entry_function")
    for name, each in {"inputs": "TYPE", "outputs": "TENSOR", "data": "PATH"}.items():
        attributes.add_argument(f"--{name}", metavar=each, nargs="+", default=[])


def _existing(text: str) -> Path:
    # Not resolved: a link into the workspace is a file of the workspace.
    path = Path(os.path.normpath(working_directory().absolute() / Path(text).expanduser()))
    if not os.access(path, os.R_OK):
        raise UserError(f"{text} can't be read.", "Give a file, a folder, or an http(s) URL.")
    return path


def _read(path: Path, data: list[Path], arguments: argparse.Namespace, bazel: Bazel) -> Metadata:
    """Asks the format's own importer, which Bazel installs if need be."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # Only their names tell these two from other files.
        named = formats.by_suffix(path)
        expected = arguments.format or (named if named in ("jax", "stablehlo") else None)
        source = open_source(path, scratch, member=arguments.member, expected=expected)
        keys = ("member", "entry_function", "inputs", "outputs")
        files.write_json(declared := scratch / "declared", {k: getattr(arguments, k) for k in keys})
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
        return Metadata.read(scratch / "metadata")


def _package_of(path: Path) -> Path:
    """The folder of the BUILD file that should declare `path`."""
    root = workspace_root().absolute()
    start = path.parent if path.is_relative_to(root) else working_directory().absolute()
    inside = [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]
    names = ("BUILD.bazel", "BUILD")
    return next((each for each in inside if any((each / n).is_file() for n in names)), root)


def _model(
    name: str, src: Path | str, data: list[Path], metadata: Metadata, arguments: argparse.Namespace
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
        "entry_function": arguments.entry_function,
        "format": metadata.format,
        "inputs": [str(tensor.type) for tensor in metadata.signature.inputs],
        "member": arguments.member,
        "outputs": arguments.outputs,
    }
    build_file = package.relative_to(workspace_root().absolute()) / "BUILD.bazel"
    return declaration.model(build_file, attributes, metadata.signature, notes)


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    if arguments.name and not re.fullmatch(r"[A-Za-z][\w.-]*", arguments.name, re.ASCII):
        raise UserError(f"{arguments.name!r} can't be a name.", "Use letters, digits, _, . and -.")
    data = [_existing(text) for text in arguments.data]
    if not download.is_url(arguments.source):
        path = _existing(arguments.source)
        path = path.parent if path.name == formats.SAVED_MODEL else path
        name = arguments.name or declaration.default_name(path.name)
        # A target can't share its name with its source.
        name += "_model" * (name == path.name)
        print(_model(name, path, data, _read(path, data, arguments, bazel), arguments))
        return 0

    url = declaration.direct_url(arguments.source)
    with download.downloaded(url) as path:
        name = arguments.name or declaration.default_name(path.name)
        sha256, metadata = files.sha256(path), _read(path, data, arguments, bazel)
        download.hand_to_bazel(path, sha256, bazel.repository_cache())
    print(declaration.repository(name, url, sha256), end="\n\n")
    print(_model(name, f"@{name}", data, metadata, arguments))
    return 0
