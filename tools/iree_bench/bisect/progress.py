"""Keeps what a search has learnt on disk, so that it can resume after an interruption."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from iree_bench.base import files
from iree_bench.base.errors import UserError
from iree_bench.bisect.built import Built
from iree_bench.bisect.search import Mark
from iree_bench.bisect.symptom import Symptom


class State(msgspec.Struct):
    """Its keys are revisions' numbers."""

    built: dict[int, Built] = {}
    symptom: Symptom | None = None
    marks: dict[int, Mark] = {}
    notes: dict[int, str] = {}
    others: list[str] = []  # The other benchmarks that changed between the ends.


class Progress:
    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / "state.json"
        self.state = State()
        # Without a file that this version can read, the search starts again.
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
            self.state = files.read_json(self._file, State)

    def save(self) -> None:
        files.write(self._file, msgspec.json.encode(self.state, enc_hook=str))

    def empty_folder(self, number: int) -> Path:
        """For a revision's files. The names have one length, since even that can move a time."""
        shutil.rmtree(folder := self._folder / f"{number:07}", ignore_errors=True)
        return folder


@contextlib.contextmanager
def kept_if_interrupted(key: object, restart: bool) -> Iterator[Progress]:
    """`key` is all that the results depend on."""
    folder = files.cache_folder("bisect", repr(key))
    with files.locked(folder):
        if restart:
            (folder / "state.json").unlink(missing_ok=True)
        try:
            yield Progress(folder)
        except UserError as error:
            if error.repeatable:
                shutil.rmtree(folder)
            raise
        shutil.rmtree(folder)
