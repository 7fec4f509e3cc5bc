"""The search, on made-up costs."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.tune import space, summary
from iree_bench.tune.candidates import AS_DECLARED, REMOVED, Candidate, Move, Neighbourhood
from iree_bench.tune.search import Search
from iree_bench.tune.space import Choice, Option
from iree_bench.tune.trial import Trial
from tests.support.results import result

COUNT = "kernel_instructions"
SPACE = {name: Option({n: Choice((f"--{name}={n}",)) for n in "12"}) for name in "abcd"}
FLAGS = [choice.flags[0] for option in SPACE.values() for choice in option.choices.values()]
PLAIN = Candidate((), ())


def trial(candidate=PLAIN, failure=None, **metrics):
    return Trial(candidate, failure, result=result(metrics=metrics))


def searched(cost, jobs=2, default=PLAIN, wrong=()):
    def measured(candidate):
        failure = "Wrong." if set(wrong) & set(candidate.flags) else None
        return trial(candidate, failure, **{COUNT: cost(candidate.flags)})

    search = Search(Neighbourhood(SPACE, default), COUNT, measured(default))
    while candidates := search.propose(jobs):
        assert len(candidates) <= jobs
        search.record([*map(measured, candidates)])
    return search


def by_factors(factors):
    return lambda flags: 1000 * math.prod(factors.get(flag, 1) for flag in flags)


@given(st.integers(0, 1000), st.integers(1, 9))
def test_independent_options_each_get_their_best_choice(seed, jobs):
    factors = dict(
        zip(FLAGS, random.Random(seed).sample([0.5, 0.7, 0.8, 0.9, 1, 1, 1.2, 3], 8), strict=True)
    )
    search = searched(by_factors(factors), jobs)
    best = [min(FLAGS[n : n + 2], key=factors.get) for n in range(0, 8, 2)]
    assert [*search.best.candidate.flags] == [flag for flag in best if factors[flag] < 1]
    assert len({each.candidate for each in search.trials}) == len(search.trials)


def test_two_that_help_only_together_are_found():
    search = searched(lambda flags: 10 if {"--a=2", "--c=1"} <= {*flags} else 100 + len(flags))
    assert search.best.candidate.flags == ("--a=2", "--c=1")


def test_a_failure_never_wins_and_is_listed():
    search = searched(by_factors({"--a=1": 0.01, "--b=1": 0.9}), wrong=["--a=1"])
    assert search.best.candidate.flags == ("--b=1",)
    assert "failed: a=1\n  Wrong." in summary.notes(search.trials)


def test_a_declared_flag_can_be_changed_or_dropped_and_others_stay():
    default = Candidate(("--own", "x", "-a", "1"), ("kept",))
    around = Neighbourhood(SPACE, default)
    changed = around.moved(default, Move("a", "2"))
    assert (changed.flags, changed.rewrites) == (("--own", "x", "--a=2"), ("kept",))
    assert around.moved(changed, Move("a", REMOVED)).flags == ("--own", "x")
    assert around.moved(changed, Move("a", AS_DECLARED)) == default
    assert searched(by_factors({"-a": 2}), default=default).best.value(COUNT) == 1000


def test_a_latency_within_the_noise_takes_no_lead_and_a_lucky_one_loses_it():
    search = Search(Neighbourhood(SPACE, PLAIN), "latency", default := trial(latency=[1]))

    def time(ratio):
        (timed := trial(*search.propose(1), latency=[1])).latency_ratios = [ratio]
        search.record([timed])
        return timed

    time(0.99)
    assert search.best is default
    lucky = time(0.9)
    assert search.best is lucky
    lucky.latency_ratios += [1.1, 1.1]
    time(2)
    assert search.best is default


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1))
def test_the_frontier_is_what_nothing_beats(points):
    trials = [trial(**{COUNT: count, "module_size": size}) for count, size in points]
    found = summary.frontier(trials, [COUNT, "module_size"])
    expected, least = set(), math.inf
    for count, size in sorted(points):
        if size < least:
            expected.add((count, least := size))
    assert {points[trials.index(each)] for each in found} == expected


def test_a_candidate_that_breaks_a_budget_cannot_win():
    def best(breaks):
        def measured(candidate):
            made = trial(
                candidate, **{COUNT: by_factors({"--a=1": 0.1, "--b=2": 2})(candidate.flags)}
            )
            made.overrun = "Over." if breaks(candidate.flags) else None
            return made

        search = Search(Neighbourhood(SPACE, PLAIN), COUNT, measured(PLAIN))
        while candidates := search.propose(4):
            search.record([*map(measured, candidates)])
        return search.best.candidate.flags

    assert best(lambda flags: False) == ("--a=1",)
    assert best(lambda flags: "--a=1" in flags) == ()
    # Where the target itself breaks one, a slower candidate that keeps to it is better.
    assert best(lambda flags: "--b=2" not in flags or "--a=1" in flags) == ("--b=2",)


@pytest.mark.parametrize(("objective", "preset"), [(COUNT, "speed"), ("code_size", "size")])
def test_it_starts_from_the_preset_of_its_objective(objective, preset):
    options = space.in_order(space.built_in(), objective)
    search = Search(Neighbourhood(options, PLAIN), objective, trial(**{objective: 1}))
    assert search.propose(1) == [Candidate((), (), preset=preset)]


def test_rv32_gets_no_microkernels():
    def flags(architecture):
        tiling = space.for_architecture(space.built_in(), architecture)["tiling"]
        return {flag for choice in tiling.choices.values() for flag in choice.flags}

    assert flags("riscv64") - flags("riscv32") == {"--iree-llvmcpu-enable-ukernels=all"}
