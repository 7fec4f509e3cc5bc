"""bench history"""

import argparse
import datetime
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from iree_bench.cli.bazel import Bazel
from iree_bench.cli.compare import add_threshold_argument
from iree_bench.cli.paths import check_not_an_input, emit
from iree_bench.compare.thresholds import Thresholds, matches
from iree_bench.compare.wording import printable
from iree_bench.errors import UserError, listing, shorten
from iree_bench.history import exports, store
from iree_bench.history.series import Series, all_series
from iree_bench.results.merging import read_shards
from iree_bench.results.schema import format_results
from iree_bench.results.units import format_value

HELP = "Keep results by commit and machine, find where they stepped, merge shards, and export."

_MAIN_METRICS = ("latency", "kernel_instructions")


def _entries(file: Path, arguments: argparse.Namespace) -> Iterator[store.Entry]:
    for result in read_shards([file]):
        if arguments.commit:
            result.commit, result.dirty = arguments.commit, False
        elif result.dirty or not result.commit:
            cause = "was measured with uncommitted changes" if result.dirty else "names no commit"
            raise UserError(f"{file} {cause}.", "Run it on a commit, or name one with --commit.")
        yield store.entry(result, arguments.machine)


def _add(arguments: argparse.Namespace) -> None:
    entries = [entry for file in arguments.files for entry in _entries(file, arguments)]
    added = store.add(arguments.store, entries)
    print(f"Added {added} results to {arguments.store}. {len(entries) - added} were there already.")


def _lines(benchmark: str, series: Series, last: int) -> Iterator[str]:
    where = "" if series.machine == store.ANY_MACHINE else f" on {series.machine}"
    origin = f" ({series.origin})" if series.origin else ""
    yield printable(f"{benchmark}{origin}: {series.metric}{where}")
    for index, point in enumerate(series.points):
        if point.step or index >= len(series.points) - last:
            day = datetime.datetime.fromtimestamp(point.time, datetime.UTC).date()
            value = format_value(point.value, series.unit)
            step = f"  step: {point.step}" if point.step else ""
            yield f"  {printable(point.commit[:12]):<12}  {day}  {value:>14}{step}"
    yield ""


def _chosen(found: list[Series], arguments: argparse.Namespace) -> list[Series]:
    found = [each for each in found if arguments.machine in (None, each.machine)]
    wanted = arguments.metric or _MAIN_METRICS
    chosen = [each for each in found if each.metric in wanted]
    return chosen if chosen or arguments.metric else found


def _show(arguments: argparse.Namespace) -> None:
    thresholds = Thresholds(arguments.threshold)
    with store.reading(arguments.store) as history:
        ids = history.ids()
        matching = [id_ for id_ in ids if matches(id_, arguments.pattern)]
        if not matching:
            raise UserError(
                f"No id in {arguments.store} matches {shorten(arguments.pattern)!r}.",
                f"Use * for any part of one of: {listing(ids)}.",
            )
        found = {id_: all_series(history, id_, thresholds) for id_ in matching}
    chosen = [(id_, each) for id_, series in found.items() for each in _chosen(series, arguments)]
    if not chosen:
        there = sorted({f"{each.metric} on {each.machine!r}" for s in found.values() for each in s})
        raise UserError("No series has that metric and machine.", f"There are: {listing(there)}.")
    for id_, series in chosen:
        print(*_lines(id_, series, arguments.last), sep="\n")


def _merge(arguments: argparse.Namespace) -> None:
    results = read_shards(arguments.files)
    emit(format_results(results), arguments.output)
    print(f"Wrote {len(results)} results to {arguments.output}.", file=sys.stderr)


def _exported(entries: Iterable[store.Entry], arguments: argparse.Namespace) -> str:
    def of_the_machine() -> Iterator[store.Entry]:
        seen = set()
        for entry in entries:
            seen.add(entry.machine)
            if not arguments.machine or entry.machine in (arguments.machine, store.ANY_MACHINE):
                yield entry
        if arguments.machine and arguments.machine not in seen:
            raise UserError(
                f"No result is from {shorten(arguments.machine)!r}.",
                f"Give --machine one of: {listing(map(repr, sorted(seen)))}.",
            )

    return exports.FORMATS[arguments.format](of_the_machine())


def _export(arguments: argparse.Namespace) -> None:
    check_not_an_input(arguments.output, [*arguments.files, arguments.store])
    if arguments.files and arguments.commit:
        raise UserError("--commit chooses from the store.", "Give it or files, and not both.")
    if arguments.files:
        text = _exported(map(store.entry, read_shards(arguments.files)), arguments)
    else:
        with store.reading(arguments.store) as history:
            commits = history.commits() if arguments.format == "csv" else history.commits()[-1:]
            if arguments.commit:
                commits = [history.find_commit(arguments.commit)]
            text = _exported((each for c in commits for each in history.entries(c)), arguments)
    emit(text, arguments.output)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(
        name: str, run: Callable[[argparse.Namespace], None], text: str
    ) -> argparse.ArgumentParser:
        subparser = actions.add_parser(name, help=text, description=text)
        subparser.set_defaults(action=run)
        return subparser

    add = action("add", _add, "Add result files to the store. Adding one twice changes nothing.")
    add.add_argument("files", nargs="+", type=Path)
    add.add_argument("--commit", help="In place of the one in the files.")
    add.add_argument("--machine", help="A name for the machine, in place of its CPU and cores.")

    show = action("show", _show, "Print each benchmark's series, and mark where it stepped.")
    show.add_argument("pattern", nargs="?", default="*", help="Of ids, such as 'kws/*'.")
    show.add_argument("--metric", action="append", help="Defaults to latency or instructions.")
    show.add_argument("--last", type=int, default=20, help="Commits to list, besides the steps.")
    add_threshold_argument(show)

    merge = action("merge", _merge, "Join the shards of one commit into one result file.")
    merge.add_argument("files", nargs="+", type=Path)
    merge.add_argument("--output", type=Path, required=True, metavar="FILE")

    export = action("export", _export, "Write the store, or result files, in another format.")
    export.add_argument("files", nargs="*", type=Path, help="In place of the store.")
    export.add_argument("--format", choices=exports.FORMATS, required=True)
    export.add_argument("--commit", help="Defaults to the latest or, for csv, to all.")
    export.add_argument("--output", type=Path, metavar="FILE", help="In place of stdout.")

    for subparser in (show, export):
        subparser.add_argument("--machine", help="Only this one's results.")
    for subparser in (add, show, export):
        subparser.add_argument(
            "--store", type=Path, default="history.sqlite", help="Defaults to %(default)s."
        )


def main(arguments: argparse.Namespace, _bazel: Bazel) -> int:
    arguments.action(arguments)
    return 0
