"""bench tune"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console

from iree_bench.cli import argument_types, table, trying
from iree_bench.cli.bazel import BENCHMARK_KIND, MODULE_KINDS, Bazel, OutOfTime, plan_label
from iree_bench.errors import UserError, listing
from iree_bench.results.units import format_change
from iree_bench.tune import pasting, racing, space, summary, vetting
from iree_bench.tune.candidates import Candidate, Neighbourhood
from iree_bench.tune.search import Search
from iree_bench.tune.subject import Subject
from iree_bench.tune.trial import Trial

HELP = "Search for the flags and mends that make a module fastest or smallest, and still right."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", help="An iree_module, or an iree_benchmark to run it as that does."
    )
    parser.add_argument(
        "--objective",
        choices=space.OBJECTIVES,
        help="What to make least. Defaults to latency or, on the emulator, kernel_instructions.",
    )
    parser.add_argument(
        "--budget",
        type=argument_types.seconds,
        default=600,
        metavar="SECONDS",
        help="For the candidates. Defaults to %(default)s.",
    )
    parser.add_argument("--space", type=Path, metavar="FILE", help="More knobs, in TOML.")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="KNOB",
        help="Turn no other. May be repeated.",
    )
    parser.add_argument(
        "--jobs",
        type=argument_types.positive,
        default=len(os.sched_getaffinity(0)),
        metavar="N",
        help="Candidates to build at once. Defaults to this machine's cores.",
    )
    parser.add_argument(
        "--cpu_limit",
        type=argument_types.positive,
        metavar="SECONDS",
        help="For each compile. Defaults to at least 60, and 4 times what the default took.",
    )


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _subject(target: str, bazel: Bazel) -> Subject:
    kinds = bazel.kinds(f'"{target}"')
    label, kind = next(iter(kinds.items()), ("", ""))
    if len(kinds) != 1 or kind not in (BENCHMARK_KIND, *MODULE_KINDS):
        raise UserError(f"{target} isn't one module or benchmark.", "Name one, to tune it alone.")
    label = plan_label(label) if kind == BENCHMARK_KIND else label
    exit_code, built = bazel.build([label], "--output_groups=iree_declaration")
    if exit_code:
        raise UserError(f"{target} can't be analysed.", "Bazel's error is above.")
    subject = Subject.read(built.files)
    if subject.benchmark.compile_only:
        raise UserError(f"{target} runs nothing, so nothing could be checked.", "Tune its module.")
    return subject


def _vetted(knobs: space.Space, own: space.Space, subject: Subject, bazel: Bazel) -> space.Space:
    """Ours are for the pinned compiler, and another may lack some."""
    knobs = {name: knob for name, knob in knobs.items() if knob.applies_to(subject.architecture)}
    for knob, choice, why in [*vetting.refusals(bazel.locator()(subject.compiler), knobs)]:
        if knob in own:
            raise UserError(f"The compiler refuses {knob}={choice}: {why}", "Correct its flags.")
        _say(f"Leaving out {knob}={choice}, which this compiler doesn't have.")
        del knobs[knob].choices[choice]
    return knobs


def _objective(wanted: str | None, default: Trial) -> str:
    measured = [each for each in space.OBJECTIVES if default.value(each) is not None]
    if wanted and wanted not in measured:
        raise UserError(f"This benchmark has no {wanted}.", f"Tune one of: {listing(measured)}.")
    return wanted or measured[0]


def _search(search: Search, trier: trying.Trier, objective: str, jobs: int, budget: float) -> None:
    _say(f"Searching for the least {objective}, for up to {budget:g} s.")
    deadline = time.monotonic() + budget
    with contextlib.suppress(OutOfTime):
        while candidates := search.propose(jobs):
            search.record(trials := trier.try_batch(candidates, search.best, deadline))
            for trial in trials:
                _say("  " + summary.progress(trial, search.trials[0], objective))
        return
    _say("The time is up. A search with a larger --budget builds none of these again.")


def _verdict(default: Trial, best: Trial, objective: str) -> tuple[bool, str]:
    """Whether the best is worth having, and why."""
    if best.measured is default:
        return False, f"No candidate has less {objective}. Keep the target as it is."
    if objective != "latency":
        figure = summary.figure(best, default, objective)
        return True, f"Best: {best.candidate}. Its {objective} is {figure}."
    _say("Comparing the best with the default afresh.")
    is_faster, interval = racing.confirm(default, best)
    change, low, high = map(format_change, interval)
    found = f"Best: {best.candidate}. In a fresh A/B its latency is {change} ({low} to {high})"
    if is_faster:
        return True, f"{found}: {1 / (1 + interval.change):.2f} times as fast."
    return False, f"{found}, which doesn't confirm it. Keep the target as it is."


def _tune(arguments: argparse.Namespace, bazel: Bazel, scratch: Path) -> None:
    own = space.read(arguments.space) if arguments.space else {}
    knobs = space.joined(own, arguments.only)
    subject = _subject(arguments.target, bazel)
    trier = trying.Trier(bazel, subject, scratch, arguments.cpu_limit)
    default = trier.try_default(Candidate(tuple(subject.flags), tuple(subject.mends)))
    objective = _objective(arguments.objective, default)
    knobs = _vetted(knobs, own, subject, bazel)
    knobs = dict(sorted(knobs.items(), key=lambda each: objective not in each[1].helps))

    search = Search(Neighbourhood(knobs, default.candidate), objective, default)
    _search(search, trier, objective, arguments.jobs, arguments.budget)
    has_winner, verdict = _verdict(default, search.best, objective)

    assert default.result
    paragraphs = [summary.LEGEND, *summary.notes(search.trials)]
    if (check := default.result.check) and check.verdict == "weak":
        paragraphs.append(f"The check is weak, so a wrong candidate could pass. {check.note}")
    paragraphs.append(verdict)
    if has_winner:
        compiler = default.result.versions["compiler"]
        paragraphs.append(pasting.to_paste(subject, search.best.candidate, compiler))
    _say("")
    table.print_whole(summary.table(search.trials, objective), paragraphs, Console(highlight=False))


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    with tempfile.TemporaryDirectory() as folder:
        _tune(arguments, trying.with_candidates(bazel, Path(folder)), Path(folder))
    return 0
