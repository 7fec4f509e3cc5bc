"""Finds the model in a source file or folder."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base.errors import UserError, listing
from iree_bench.sources import archives, sniffing
from iree_bench.tables.formats import SAVED_MODEL

MAX_NESTING = 4


@dataclasses.dataclass(frozen=True)
class Source:
    path: Path
    name: str  # For messages.
    format: str
    side_files: list[Path]


def _choose_member(
    files: list[Path], folder: Path, name: str, member: str | None, expected: str | None
) -> Path:
    def names(paths: list[Path]) -> str:
        return listing(path.relative_to(folder) for path in paths)

    if member:
        path = folder / archives.member_path(member)
        if path / SAVED_MODEL in files:
            return path / SAVED_MODEL
        if path not in files:
            raise UserError(f"{name} has no {member}.", f"Set member to one of: {names(files)}.")
        return path
    for format_of in (sniffing.by_suffix, sniffing.by_contents):
        models = [
            path for path in files if (found := format_of(path)) and sniffing.reads(expected, found)
        ]
        if len(models) > 1:
            raise UserError(
                f"{name} holds several models.", f"Set member to one of: {names(models)}."
            )
        if models:
            return models[0]
    if len(files) == 1 and archives.kind_of(files[0]):
        return files[0]
    raise UserError(
        f"{name} holds no {expected or 'known'} model.",
        f"Check src and format. It holds: {names(files)}.",
    )


def open_source(
    src: Path,
    scratch: Path,
    *,
    member: str | None = None,
    data: Sequence[Path] = (),
    expected: str | None = None,
) -> Source:
    """Unpacks `src` into `scratch` as far as it takes to reach a model of the expected format."""
    path, name, side_files = src, src.name, list(data)
    if src.is_dir():
        files = sorted(each for each in src.rglob("*") if each.is_file())
        path, member = _choose_member(files, src, name, member, expected), None
        name, side_files = f"{path.relative_to(src)} in {src.name}", side_files + files
    depth = 0
    while (kind := archives.kind_of(path)) and (member or not sniffing.is_model_itself(path)):
        depth += 1
        if depth > MAX_NESTING:
            raise UserError(
                f"{src.name} is packed more than {MAX_NESTING} times over.", "Unpack it yourself."
            )
        folder = scratch / f"layer{depth}"
        files = archives.unpack(path, kind, name, folder, archives.MAX_BYTES)
        if kind == "gzip":
            path = files[0]
        else:
            path = _choose_member(files, folder, name, member, expected)
            name, member = f"{path.relative_to(folder)} in {src.name}", None
            side_files += files
    format_ = sniffing.identify(path, name, expected)
    if member:
        raise UserError(f"{src.name} isn't an archive.", "Remove member.")
    return Source(path, name, format_, side_files)
