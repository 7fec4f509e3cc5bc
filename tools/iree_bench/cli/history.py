"""Keep results by commit and compiler, find where they stepped, merge shards, and export."""

import argparse
import datetime
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import get_args

from iree_bench.base.errors import UserError, say
from iree_bench.bazel import git, revision
from iree_bench.bazel.client import Bazel
from iree_bench.cli.compare import add_threshold_argument
from iree_bench.cli.output import check_not_an_input, emit
from iree_bench.compare.reading import read_shards
from iree_bench.compare.thresholds import Thresholds
from iree_bench.compare.wording import printable
from iree_bench.history import exports, selection, store
from iree_bench.history.series import Axis, Series
from iree_bench.results.schema import format_results
from iree_bench.results.units import format_value
from iree_bench.tables.metrics import kind_of


def _named_compiler(arguments: argparse.Namespace) -> tuple[str | None, float | None]:
    if not (checkout := arguments.iree_checkout):
        return arguments.compiler, None
    commit = revision.resolve(arguments.compiler or "HEAD", checkout.expanduser())
    dated = git.output(checkout.expanduser(), "rev-list", "--timestamp", "-1", commit, "--")
    return commit, float(dated.split()[0])


def _add(arguments: argparse.Namespace) -> None:
    entries = selection.from_files(arguments.files, arguments.commit, arguments.machine)
    compiler, time = _named_compiler(arguments)
    if compiler:
        entries = [selection.with_compiler(each, compiler, time) for each in entries]
    added = store.add(arguments.store, entries)
    print(f"Added {added} results to {arguments.store}. {len(entries) - added} were there already.")


def _lines(benchmark: str, series: Series, last: int, along: Axis) -> Iterator[str]:
    where = "" if series.machine == store.ANY_MACHINE else f" on {series.machine}"
    qualifier = f" ({series.qualifier})" if series.qualifier else ""
    yield printable(f"{benchmark}{qualifier}: {series.metric}{where}")
    if kind_of(series.metric, series.unit).is_estimate:
        yield "  This is an estimate. Its error on each CPU is in docs/figures.md."
    length = 12 if along == "commits" else None
    for index, point in enumerate(series.points):
        if point.step or index >= len(series.points) - last:
            day = datetime.datetime.fromtimestamp(point.time, datetime.UTC).date()
            value = format_value(point.value, series.unit)
            detail = f"  ({point.detail})" if point.detail else ""
            step = f"  step: {point.step.change}" if point.step else ""
            yield printable(f"  {point.name[:length]:<12}  {day}  {value:>14}{detail}{step}")
        if point.step:
            yield printable(f"    It lies in {point.step.since[:length]}..{point.name[:length]}.")
            if point.step.command:
                yield printable(f"    {point.step.command}")
    yield ""


def _show(arguments: argparse.Namespace) -> None:
    wanted = arguments.pattern, arguments.metric, arguments.machine, Thresholds(arguments.threshold)
    for id_, series in selection.series(arguments.store, *wanted, arguments.along):
        print(*_lines(id_, series, arguments.last, arguments.along), sep="\n")


def _merge(arguments: argparse.Namespace) -> None:
    results = read_shards(arguments.files)
    emit(format_results(results), arguments.output)
    say(f"Wrote {len(results)} results to {arguments.output}.")


def _export(arguments: argparse.Namespace) -> None:
    check_not_an_input(arguments.output, [*arguments.files, arguments.store])
    if arguments.files and arguments.commit:
        raise UserError("--commit chooses from the store.", "Give it or files, and not both.")
    if arguments.files:
        entries: Iterable[store.Entry] = map(store.entry, read_shards(arguments.files))
    else:
        entries = selection.stored(arguments.store, arguments.commit, arguments.format == "csv")
    chosen = selection.of_machine(
        selection.of_compiler(entries, arguments.compiler), arguments.machine
    )
    emit(exports.FORMATS[arguments.format](chosen), arguments.output)


def add_axis_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--along",
        choices=get_args(Axis),
        default="commits",
        help="What a series follows: the workspace's commits, which is the default, or IREE's"
        " versions and commits.",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(
        name: str, run: Callable[[argparse.Namespace], None], text: str
    ) -> argparse.ArgumentParser:
        subparser = actions.add_parser(name, help=text, description=text)
        subparser.set_defaults(action=run)
        return subparser

    add = action("add", _add, "Add result files to the store. Adding one twice changes nothing.")
    add.add_argument("files", nargs="+", type=Path, help="Result files.")
    add.add_argument("--commit", help="The commit to record, in place of the one in the files.")
    add.add_argument("--machine", help="A name for the machine, in place of its CPU and cores.")
    add.add_argument(
        "--compiler",
        metavar="NAME",
        help="A name for the compiler, in place of its version. With --iree_checkout, a revision.",
    )
    add.add_argument(
        "--iree_checkout",
        type=Path,
        metavar="FOLDER",
        help="The clone that the compiler was built from. Its HEAD and that date are recorded.",
    )

    show = action("show", _show, "Print each benchmark's series, and mark where it stepped.")
    show.add_argument("pattern", nargs="?", default="*", help="A pattern for ids, such as 'kws/*'.")
    show.add_argument("--metric", action="append", help="Defaults to latency or instructions.")
    show.add_argument("--last", type=int, default=20, help="Points to list, besides the steps.")
    add_axis_argument(show)
    add_threshold_argument(show)

    merge = action("merge", _merge, "Join the shards of one commit into one result file.")
    merge.add_argument("files", nargs="+", type=Path, help="Result files.")
    merge.add_argument("--output", type=Path, required=True, metavar="FILE", help="The new file.")

    export = action("export", _export, "Write the store, or result files, in another format.")
    export.add_argument("files", nargs="*", type=Path, help="Result files, in place of the store.")
    export.add_argument("--format", choices=exports.FORMATS, required=True, help="What to write.")
    export.add_argument("--commit", help="Defaults to the latest or, for csv, to all.")
    export.add_argument("--compiler", metavar="NAME", help="A part of its version or commit.")
    export.add_argument("--output", type=Path, metavar="FILE", help="Defaults to stdout.")

    for subparser in (show, export):
        subparser.add_argument("--machine", help="Use only this machine's results.")
    for subparser in (add, show, export):
        subparser.add_argument(
            "--store", type=Path, default="history.sqlite", help="Defaults to %(default)s."
        )


def main(arguments: argparse.Namespace, _bazel: Bazel) -> int:
    arguments.action(arguments)
    return 0
