import dataclasses

import pytest

from iree_bench.ab import staging
from iree_bench.importers.mlir_importer import MlirModel
from iree_bench.tune import racing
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
    return [(each.benchmark(), staging.timer_for(vars(each.files))) for each in builds]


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
    racing.race(slow, [fast, crashing])
    assert fast.value("latency") < slow.value("latency") == 1
    assert "died of SIGSEGV" in crashing.failure
    assert crashing.value("latency") is None


def test_only_new_samples_confirm_a_winner(trials):
    fast, slow = trials
    fast.latency_ratios, slow.latency_ratios = [100], [0.01]
    assert racing.confirm(slow, fast)[0]
    assert not racing.confirm(fast, slow)[0]
