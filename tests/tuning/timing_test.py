import dataclasses

import pytest

from iree_bench.formats.mlir.model import MlirModel
from iree_bench.harness.timer import Timer
from iree_bench.tune import timing
from iree_bench.tune.candidates import Candidate
from iree_bench.tune.trial import Trial
from tests.support.pipeline import Pipeline, script

TANH = """func.func @main(%x: tensor<SIZExf32>) -> tensor<SIZExf32> {
  %y = math.tanh %x : tensor<SIZExf32>
  return %y : tensor<SIZExf32>
}"""


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """So far apart that no verdict rests on this machine's speed."""
    folder = tmp_path_factory.mktemp("builds")
    builds = [Pipeline(MlirModel, folder, TANH.replace("SIZE", n)) for n in ("8", "4000000")]
    return [(each.benchmark(), Timer.of(each.run())) for each in builds]


@pytest.fixture
def trials(checked):
    return [Trial(Candidate((), ()), result=result, timer=timer) for result, timer in checked]


def test_a_crash_while_timing_fails_that_candidate_alone(trials, tmp_path):
    fast, slow = trials
    runtime = dataclasses.replace(
        fast.timer.runtime, benchmark_module=script(tmp_path, "kill -SEGV $$")
    )
    timer = dataclasses.replace(fast.timer, runtime=runtime)
    crashing = dataclasses.replace(fast, timer=timer, latency_ratios=[])
    timing.time_against(slow, [fast, crashing])
    assert fast.value("latency") < slow.value("latency") == 1
    assert "died of SIGSEGV" in crashing.failure
    assert crashing.value("latency") is None


def test_only_new_samples_confirm_a_winner(trials):
    fast, slow = trials
    fast.latency_ratios, slow.latency_ratios = [100], [0.01]
    assert timing.confirm(slow, fast)[0]
    assert not timing.confirm(fast, slow)[0]
