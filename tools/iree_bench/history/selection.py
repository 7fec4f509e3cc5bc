"""Chooses what to add to a store, to show, or to export."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.compare.reading import read_shards
from iree_bench.compare.thresholds import Thresholds, matches
from iree_bench.history import store
from iree_bench.history.series import Axis, Series, all_series
from iree_bench.tables.metrics import SPEEDS


def from_files(files: Sequence[Path], commit: str | None, machine: str | None) -> list[store.Entry]:
    """`commit` and `machine` replace those that the files name."""
    entries = []
    for file in files:
        for result in read_shards([file]):
            if commit:
                result.commit, result.dirty = commit, False
            elif result.dirty or not result.commit:
                cause = (
                    "was measured with uncommitted changes" if result.dirty else "names no commit"
                )
                raise UserError(
                    f"{file} {cause}.", "Run it on a commit, or name one with --commit."
                )
            entries.append(store.entry(result, machine))
    return entries


def with_compiler(entry: store.Entry, name: str, time: float | None) -> store.Entry:
    """With a time, the name is that of one of IREE's commits."""
    if reported := entry.result.versions.get("compiler"):
        version = reported.partition(" @ ")[0]
        entry.result.versions["compiler"] = f"{version} @ {name}" if time else name
    return entry._replace(compiler_time=time)


def series(
    path: Path,
    pattern: str,
    metrics: list[str] | None,
    machine: str | None,
    thresholds: Thresholds,
    along: Axis,
) -> list[tuple[str, Series]]:
    """Pairs of an id and a series. The default metrics are those of speed, if there are any."""
    with store.reading(path) as history:
        ids = history.ids()
        chosen_ids = [id_ for id_ in ids if matches(id_, pattern)]
        found = {id_: all_series(history, id_, thresholds, along) for id_ in chosen_ids}
    if not found:
        raise UserError(
            f"No id in {path} matches {shorten(pattern)!r}.",
            f"Use * for any part of one of: {listing(ids)}.",
        )
    chosen = []
    for id_, own in found.items():
        own = [each for each in own if machine in (None, each.machine)]
        wanted = [each for each in own if each.metric in (metrics or SPEEDS)]
        chosen += [(id_, each) for each in (wanted if wanted or metrics else own)]
    if not chosen:
        there = sorted({f"{each.metric} on {each.machine!r}" for s in found.values() for each in s})
        raise UserError("No series has that metric and machine.", f"There are: {listing(there)}.")
    return chosen


def of_compiler(entries: Iterable[store.Entry], name: str | None) -> Iterator[store.Entry]:
    """`name` is any part of a compiler's version or commit."""
    seen = set()
    for entry in entries:
        seen.add(compiler := entry.result.versions.get("compiler", "unknown"))
        if not name or name in compiler:
            yield entry
    if name and not any(name in each for each in seen):
        raise UserError(
            f"No result is from the compiler {shorten(name)!r}.",
            f"Give --compiler a part of one of: {listing(sorted(seen))}.",
        )


def stored(path: Path, commit: str | None, every_commit: bool) -> Iterator[store.Entry]:
    """The entries of the given commit, or else of every commit or of the latest."""
    with store.reading(path) as history:
        commits = [history.find_commit(commit)] if commit else history.commits()
        for each in commits if every_commit else commits[-1:]:
            yield from history.entries(each)


def of_machine(entries: Iterable[store.Entry], machine: str | None) -> Iterator[store.Entry]:
    seen = set()
    for entry in entries:
        seen.add(entry.machine)
        if not machine or entry.machine in (machine, store.ANY_MACHINE):
            yield entry
    if machine and machine not in seen:
        raise UserError(
            f"No result is from {shorten(machine)!r}.",
            f"Give --machine one of: {listing(map(repr, sorted(seen)))}.",
        )
