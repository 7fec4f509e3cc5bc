"""Finds the model in a source file or folder."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base.errors import UserError, listing
from iree_bench.sources import archives, sniffing
from iree_bench.sources.packed import Archive, File, open_packed
from iree_bench.tables.formats import SAVED_MODEL


@dataclasses.dataclass(frozen=True)
class Source:
    path: Path
    name: str  # For messages.
    format: str
    side_files: list[Path]


def _choose_member(archive: Archive, member: str | None, expected: str | None) -> Path:
    name, folder, files = archive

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
    given, side_files = File(src, src.name), list(data)

    def choose(archive: Archive) -> list[Path]:
        nonlocal member
        chosen, member = _choose_member(archive, member, expected), None
        side_files.extend(archive.files)
        return [chosen]

    if src.is_dir():
        files = sorted(each for each in src.rglob("*") if each.is_file())
        (path,) = choose(Archive(src.name, src, files))
        given = File(path, f"{path.relative_to(src)} in {src.name}")
    ((path, name),) = open_packed(
        given,
        scratch,
        what="a model",
        choose=choose,
        stays_packed=lambda path: not member and sniffing.is_model_itself(path),
    )
    format_ = sniffing.identify(path, name, expected)
    if member:
        raise UserError(f"{src.name} isn't an archive.", "Remove member.")
    return Source(path, name, format_, side_files)
