"""Reads the result files that a user names, however they were saved, and validates them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.base.files import MAX_TEXT_BYTES, read_text
from iree_bench.results.merging import by_id, describe_commit
from iree_bench.results.schema import Result, parse_results
from iree_bench.sources.packed import Archive, File, open_packed
from iree_bench.tables.metrics import SAMPLED

_MAX_SAMPLE = 2**63
_MIN_LATENCY = 1e-3
_REMEDY = "Run the benchmarks again, with `bench run --output`."


def _flaw(result: Result) -> str | None:
    if result.status == "ok" and result.check and result.check.verdict == "failed":
        return "is ok, though its check failed"
    if result.status == "ok" and not result.metrics:
        return "is ok, and has no metrics"
    for name, metric in result.metrics.items():
        least, most = min(metric.samples), max(metric.samples)
        if least < 0 or most > _MAX_SAMPLE or (name in SAMPLED and least < _MIN_LATENCY):
            return f"has a {shorten(name)} of {shorten(most if most > _MAX_SAMPLE else least)}"
    if result.peer:
        ours, theirs = result.latency, result.peer.latency.samples
        if not ours or len(ours.samples) != len(theirs):
            return "has a peer whose samples don't pair with its own"
        if not all(_MIN_LATENCY <= sample <= _MAX_SAMPLE for sample in theirs):
            return "has an impossible latency for its peer"
    for name, counts in {
        "dispatch_instructions": result.dispatch_instructions,
        **result.kernel_metrics,
    }.items():
        if not all(0 <= count <= _MAX_SAMPLE for count in counts.values()):
            return f"has an impossible count in {shorten(name)}"
    if result.profile and not all(0 <= x.cost <= _MAX_SAMPLE for x in result.profile.kernels):
        return "has an impossible cost in its profile"
    return None


def _read_plain(path: Path, name: str) -> list[Result]:
    text = read_text(path, name)
    if not text or text.isspace():
        raise UserError(f"{name} is empty.", _REMEDY)
    results = parse_results(text, name)
    if not results:
        raise UserError(f"{name} holds no results.", _REMEDY)
    for result in results:
        if flaw := _flaw(result):
            raise UserError(f"{name} isn't valid: {shorten(result.id)!r} {flaw}.", _REMEDY)
    return results


def _result_files(archive: Archive) -> list[Path]:
    if not (files := archive.with_suffix(".json")):
        raise UserError(f"{archive.name} holds no .json file.", _REMEDY)
    return files


def read_results(path: Path) -> list[Result]:
    """Reads a result file, which may be compressed, or all the result files in an archive."""
    if not path.is_file():
        cause = "isn't a plain file" if path.exists() else "doesn't exist"
        raise UserError(f"{path} {cause}.", "Name a file that `bench run --output` wrote.")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            found = open_packed(
                File(path, str(path)),
                Path(scratch),
                what="a result file",
                choose=_result_files,
                max_bytes=MAX_TEXT_BYTES,
            )
            return [result for file, name in found for result in _read_plain(file, name)]
    except OSError as error:
        raise UserError(f"{path} can't be read: {error.strerror}.", "Check the path.") from error


def read_shards(paths: Sequence[Path]) -> list[Result]:
    """The results of one commit. A file that is given twice counts once."""
    merged: dict[int, Result] = {}
    commits: dict[tuple[str | None, bool], str] = {}
    for path in paths:
        for result in read_results(path):
            merged.setdefault(hash(msgspec.json.encode(result)), result)
            commits.setdefault((result.commit, result.dirty), f"{describe_commit(result)} ({path})")
    if len(commits) > 1:
        raise UserError(
            f"These results are of different commits: {listing(commits.values())}.",
            "Give the shards of one commit. To compare two, give one as the base.",
        )
    return sorted(merged.values(), key=lambda result: result.id)


def read_run(paths: Sequence[Path]) -> dict[str, Result]:
    """The shards of one commit, by id."""
    results = read_shards(paths)
    try:
        return by_id(results)
    except UserError as error:
        raise UserError(f"In {listing(paths)}, {error.cause}", error.remedy) from error
