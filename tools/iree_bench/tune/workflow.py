"""One whole search, from a target to the lines to paste."""

import contextlib
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from iree_bench.base import files
from iree_bench.base.errors import UserError, listing, say
from iree_bench.bazel.client import BENCHMARK_KIND, MODULE_KINDS, Bazel, OutOfTime, plan_label
from iree_bench.contracts.benchmark import Benchmark, Module, locator
from iree_bench.results.units import format_change
from iree_bench.tables.metrics import LATENCY, SPEEDS
from iree_bench.tune import build_file, space, summary, timing
from iree_bench.tune.builder import CandidateBuilder, with_candidates
from iree_bench.tune.candidates import Candidate, Neighbourhood
from iree_bench.tune.search import Search
from iree_bench.tune.trial import Trial


class Request(NamedTuple):
    """`bench tune`'s arguments of the same names."""

    target: str
    objective: str | None
    budget: float
    space: Path | None
    only: list[str]
    jobs: int
    cpu_limit: int | None


class Tuned(NamedTuple):
    trials: list[Trial]  # The default comes first.
    objective: str
    conclusions: list[str]


def _subject(target: str, bazel: Bazel) -> build_file.Subject:
    kinds = bazel.kinds(f'"{target}"')
    label, kind = next(iter(kinds.items()), ("", ""))
    if len(kinds) != 1 or kind not in (BENCHMARK_KIND, *MODULE_KINDS):
        raise UserError(f"{target} isn't one module or benchmark.", "Name one, to tune it alone.")
    label = plan_label(label) if kind == BENCHMARK_KIND else label
    exit_code, built = bazel.build([label], "--output_groups=iree_description")
    if exit_code:
        raise UserError(f"{target} can't be analysed.", "Bazel's error is above.")
    # The search runs the compiler itself, which a build that hits a cache would leave there.
    if bazel.build([label], "--output_groups=iree_explain")[0]:
        raise UserError(f"{target} can't be built as it is.", "Fix that, then tune it.")
    (file,), locate = built.files, locator(bazel.execution_root())
    if kind != BENCHMARK_KIND:
        return build_file.Subject(files.read_json(file, Module, locate), {})
    benchmark = files.read_json(file, Benchmark, locate)
    if not benchmark.run:
        raise UserError(f"{target} runs nothing, so nothing could be checked.", "Tune its module.")
    return build_file.Subject(benchmark.module, benchmark.attributes, benchmark.budgets)


def _usable(options: space.Space, own: space.Space, module: Module) -> space.Space:
    """The built-in options are for the pinned compiler, and another compiler may lack some."""
    options = space.for_architecture(options, module.architecture)
    for option, choice, why in [*space.refusals(module.compiler, options)]:
        if option in own:
            raise UserError(f"The compiler refuses {option}={choice}: {why}", "Correct its flags.")
        say(f"Leaving out {option}={choice}, which this compiler doesn't have.")
        del options[option].choices[choice]
    return options


def _objective(wanted: str | None, default: Trial) -> str:
    measured = [each for each in space.OBJECTIVES if default.value(each) is not None]
    if wanted and wanted not in measured:
        raise UserError(f"This benchmark has no {wanted}.", f"Tune one of: {listing(measured)}.")
    return wanted or next(each for each in [*SPEEDS, *summary.SIZES] if each in measured)


def _search(
    search: Search, builder: CandidateBuilder, objective: str, jobs: int, budget: float
) -> None:
    say(f"Searching for the best {objective}, for up to {budget:g} s.")
    deadline = time.monotonic() + budget
    with contextlib.suppress(OutOfTime):
        while candidates := search.propose(jobs):
            search.record(trials := builder.try_batch(candidates, search.best, deadline))
            for trial in trials:
                say("  " + summary.progress(trial, search.trials[0], objective))
        return
    say("The time is up. A search with a larger --budget builds none of these again.")


def _verdict(default: Trial, best: Trial, objective: str) -> tuple[bool, str]:
    """Whether the best is worth having, and why."""
    if best.overrun:
        return False, f"No candidate keeps to the benchmark's budgets. As it is: {best.overrun}"
    if default.overrun:
        figure = summary.figure(best, default, objective)
        return True, f"Best within the budgets: {best.candidate}. Its {objective} is {figure}."
    if best.measured is default:
        return False, f"No candidate has a better {objective}. Keep the target as it is."
    if objective != LATENCY:
        figure = summary.figure(best, default, objective)
        return True, f"Best: {best.candidate}. Its {objective} is {figure}."
    say("Comparing the best with the default on new samples.")
    is_faster, interval = timing.confirm(default, best)
    change, low, high = map(format_change, interval)
    found = f"Best: {best.candidate}. In a fresh A/B its latency is {change} ({low} to {high})"
    if is_faster:
        return True, f"{found}: {1 / (1 + interval.change):.2f} times as fast."
    return False, f"{found}, which doesn't confirm it. Keep the target as it is."


def tune(bazel: Bazel, request: Request) -> Tuned:
    own = space.read(request.space) if request.space else {}
    options = space.joined(own, request.only)
    with tempfile.TemporaryDirectory() as scratch:
        bazel = with_candidates(bazel, Path(scratch))
        module = (subject := _subject(request.target, bazel)).module
        builder = CandidateBuilder(bazel, subject, Path(scratch), request.cpu_limit)
        default = builder.try_default(
            Candidate(
                (*module.attributes["flags"],),
                (*module.rewrites,),
                {},
                module.attributes.get("preset"),
            )
        )
        objective = _objective(request.objective, default)
        options = space.in_order(_usable(options, own, module), objective)
        search = Search(Neighbourhood(options, default.candidate), objective, default)
        _search(search, builder, objective, request.jobs, request.budget)
        has_winner, verdict = _verdict(default, search.best, objective)

    assert default.result
    conclusions = [verdict]
    if (check := default.result.check) and check.verdict == "weak":
        conclusions.insert(0, f"The check is weak, so a wrong candidate could pass. {check.note}")
    if has_winner:
        compiler = default.result.versions["compiler"]
        conclusions.append(build_file.to_paste(module, search.best.candidate, compiler))
    return Tuned(search.trials, objective, conclusions)
