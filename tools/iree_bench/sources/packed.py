"""Opens a file that a user gives, however it was packed: a model, data or results."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from iree_bench.base.errors import UserError
from iree_bench.sources import archives, sniffing

MAX_NESTING = 4


class File(NamedTuple):
    path: Path
    name: str  # For messages.


class Archive(NamedTuple):
    """One that has been unpacked."""

    name: str
    folder: Path
    files: list[Path]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        """Its only file, or else those that have one of the suffixes, compressed or not."""
        if len(self.files) == 1:
            return self.files
        return [path for path in self.files if archives.plain_name(path).endswith(suffixes)]


def open_packed(
    given: File,
    scratch: Path,
    *,
    what: str,
    choose: Callable[[Archive], list[Path]],
    stays_packed: Callable[[Path], bool] = lambda _: False,
    is_raw: Callable[[Path], bool] = lambda _: False,
    max_bytes: int | None = None,
) -> list[File]:
    """The file itself, or the files that it packs. It refuses what a failed download leaves.

    `what` is what they should be, such as "a model". `choose` picks among an archive's files.
    `stays_packed` is for the formats that are zip files, and `is_raw` for those that may hold any
    bytes at all. `max_bytes` holds for each depth.
    """
    found, layer = [], [given]
    for depth in range(MAX_NESTING + 1):
        room, inner = archives.Room(max_bytes or archives.MAX_BYTES), []
        for number, (path, name) in enumerate(layer):
            if is_raw(path):
                found.append(File(path, name))
            elif not (kind := archives.kind_of(path)) or stays_packed(path):
                sniffing.refuse_unusable(path, name, what)
                found.append(File(path, name))
            elif depth == MAX_NESTING:
                raise UserError(
                    f"{given.name} is packed more than {MAX_NESTING} times over.",
                    "Unpack it yourself.",
                )
            else:
                folder = scratch / f"layer{depth + 1}" / str(number)
                files = archives.unpack(path, kind, name, folder, room)
                if kind in archives.COMPRESSIONS and files:
                    inner.append(File(files[0], name))
                else:
                    chosen = choose(Archive(name, folder, files))
                    inner += [File(x, f"{x.relative_to(folder)} in {given.name}") for x in chosen]
        layer = inner
    return found
