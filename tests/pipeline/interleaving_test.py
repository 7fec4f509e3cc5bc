import dataclasses
import os

import pytest

from iree_bench.ab import interleaving, kernels, paired, sides
from iree_bench.ab.interleaving import Side
from iree_bench.base import process
from iree_bench.base.errors import UserError
from iree_bench.bisect import marking, symptom
from iree_bench.bisect.built import Built
from iree_bench.bisect.progress import Progress
from iree_bench.bisect.symptom import Goal
from iree_bench.compare import judging, latency
from iree_bench.compare.thresholds import Thresholds
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.harness.timer import Timer
from tests.support.pipeline import Pipeline, script

TANH = """func.func @main(%x: tensor<SIZExf32>) -> tensor<SIZExf32> {
  %y = math.tanh %x : tensor<SIZExf32>
  return %y : tensor<SIZExf32>
}"""


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    return [Pipeline(MlirModel, folder, TANH.replace("SIZE", size)) for size in ("8", "4000000")]


@pytest.fixture
def side(tmp_path):
    def stage(pipeline, **runtime):
        checked = pipeline.benchmark()
        timer = Timer.of(sides.stage(pipeline.run(), checked, tmp_path))
        timer = dataclasses.replace(timer, runtime=dataclasses.replace(timer.runtime, **runtime))
        return Side({checked.id: checked}, {checked.id: timer})

    return stage


def play(base, new, seconds=600):
    timed = interleaving.comparisons(base, new, Thresholds())
    paired.take_turns(timed, seconds)
    interleaving.record(base, new, timed)
    return timed, judging.compare(base.results, new.results, Thresholds()).benchmarks[0]


def test_sides_take_turns_on_one_core_until_it_is_clear(builds, side):
    runs, cores = [], os.sched_getaffinity(0)

    def launcher(name):
        def launch(command, remedy):
            runs.append((name, os.sched_getaffinity(0)))
            return process.run(command, remedy=remedy)

        return launch

    (timed,), found = play(*(side(builds[n], launch=launcher(n)) for n in (0, 1)))
    assert found.metrics["latency"].verdict == "regressed"
    assert timed.sampler.rounds in latency.LOOKS[:-1]
    for first, second in zip(runs[::2], runs[1::2], strict=True):
        assert ({first[0], second[0]}, len(first[1] | second[1])) == ({0, 1}, 1)
    assert os.sched_getaffinity(0) == cores


def test_kernels_are_timed_on_both_sides(builds, side):
    base, new = map(side, builds)
    (id_,) = base.results
    kernels.time_in_turns(base, new, id_)
    (small,), (large,) = (each.results[id_].profile.kernels for each in (base, new))
    assert "4000000" in large.name
    assert 0 < small.cost < large.cost


def test_a_search_by_latency_tells_the_two_ends_apart(builds, tmp_path):
    def built(pipeline):
        checked = pipeline.benchmark()
        return Built({"x": checked}, {"x": sides.stage(pipeline.run(), checked, tmp_path)})

    kept = Progress(tmp_path)
    kept.state.built = dict(enumerate(map(built, builds)))
    kept.save()
    fast, slow = Progress(tmp_path).state.built.values()  # As after an interruption.
    for improvement, ends in {False: (fast, slow), True: (slow, fast)}.items():
        goal = Goal(Thresholds(), "latency", improvement=improvement)
        (found,) = symptom.find(*ends, goal)
        assert [marking.judge(found, each, ends, [], goal).mark for each in ends] == ["good", "bad"]


def test_no_time_gives_no_verdict(builds, side):
    _, found = play(*map(side, builds), seconds=0)
    assert "Too few samples: 1 against 1" in found.metrics["latency"].reason


def test_identical_builds_are_timed_only_on_request(builds, side):
    base, new = side(builds[0]), side(builds[0])
    assert not interleaving.comparisons(base, new, Thresholds())
    assert interleaving.comparisons(base, new, Thresholds(), shortcut=False)


def test_a_crash_while_timing_is_a_failure(builds, side, tmp_path):
    crashing = side(builds[1], benchmark_module=script(tmp_path, "kill -SEGV $$"))
    _, found = play(side(builds[0]), crashing)
    assert found.verdict == "failed"
    assert "died of SIGSEGV" in found.reason


def test_only_the_module_that_was_checked_is_timed(builds, tmp_path):
    checked = builds[0].benchmark()
    with pytest.raises(UserError, match="module of x changed after it was checked"):
        sides.stage(builds[0].run(vmfb=builds[1].compile().files.vmfb), checked, tmp_path)
