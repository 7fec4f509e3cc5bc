"""tokens_per_second and throughput, of which more is better, and the times that they come with."""

import pytest

from iree_bench.cli import history
from iree_bench.compare.judging import compare
from iree_bench.compare.thresholds import Thresholds
from iree_bench.results.merging import by_id
from iree_bench.run.benchmark import budget_overruns
from tests.support.results import at_commit, call, result, saved, times

TOKENS = {"prompt_tokens": 32, "new_tokens": 32}


def generating(step, first=1e8, seed=0, **fields):
    metrics = {"latency": times(step, seed=seed), "time_to_first_token": times(first, seed=seed)}
    made = result(module=f"{step} {first}", metrics=metrics, **({"generate": TOKENS} | fields))
    made.add_rates()
    return made


def judged(base, new, *thresholds):
    return compare(by_id([base]), by_id([new]), Thresholds(thresholds)).benchmarks[0].metrics


@pytest.mark.parametrize(
    ("step", "verdict", "change"), [(2.5e7, "regressed", -0.2), (1.6e7, "improved", 0.25)]
)
def test_fewer_tokens_are_a_regression(step, verdict, change):
    found = judged(generating(2e7), generating(step))
    rate = found["tokens_per_second"]
    assert (rate.verdict, found["time_to_first_token"].verdict) == (verdict, "unchanged")
    assert rate.interval[0] < rate.change == pytest.approx(change, abs=0.01)
    assert rate.change < rate.interval[1]


def test_a_slower_prefill_is_found_by_itself():
    found = judged(generating(2e7), generating(2e7, first=1.2e8))
    assert found["time_to_first_token"].verdict == "regressed"
    assert found["tokens_per_second"].verdict == "unchanged"


def test_a_rate_and_its_latency_share_a_threshold():
    found = judged(generating(2e7), generating(2.2e7), "tokens_per_second=20%")
    assert found["tokens_per_second"].verdict == found["latency"].verdict == "unchanged"


def test_other_inputs_are_not_compared():
    found = judged(generating(2e7), generating(4e7, generate=TOKENS | {"new_tokens": 64}))
    assert found["tokens_per_second"].verdict == "inconclusive"


def test_its_budget_is_a_minimum():
    assert budget_overruns({"tokens_per_second": 45}, generating(2e7).metrics) is None
    assert "under its budget of 55" in budget_overruns(
        {"tokens_per_second": 55}, generating(2e7).metrics
    )


def test_more_resident_memory_is_a_regression():
    base, new = (result(module=str(x), metrics={"peak_rss": x}) for x in (100, 120))
    assert judged(base, new)["peak_rss"].verdict == "regressed"


@pytest.mark.parametrize(("later", "is_better"), [(3e9, False), (1.5e9, True)])
def test_history_knows_which_way_is_better(tmp_path, capsys, later, is_better):
    runs = [generating(later if n >= 6 else 2e9, seed=n, **at_commit(n)) for n in range(12)]
    files = [saved(tmp_path / f"{n}.json", each) for n, each in enumerate(runs)]
    call(history, "add", *files, "--store", tmp_path / "store")
    call(history, "show", "--store", tmp_path / "store", "--metric=tokens_per_second")
    (command,) = [x for x in capsys.readouterr().out.splitlines() if "--good=" in x]
    assert ("--improvement" in command) == is_better
