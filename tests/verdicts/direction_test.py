"""A metric whose row says that higher is better."""

import pytest

from iree_bench.compare.judging import compare
from iree_bench.compare.thresholds import Thresholds
from iree_bench.results.merging import by_id
from iree_bench.run.benchmark import budget_overruns
from iree_bench.tables.metrics import METRICS, MetricKind
from iree_bench.tune.candidates import Candidate
from iree_bench.tune.trial import Trial
from tests.support.results import result


@pytest.fixture(autouse=True)
def _score(monkeypatch):
    row = MetricKind("score", "count", "Score", "", "0", higher_is_better=True)
    monkeypatch.setitem(METRICS, "score", row)


def scoring(value):
    return result(module=str(value), metrics={"score": value})


@pytest.mark.parametrize(("new", "verdict"), [(9, "regressed"), (11, "improved")])
def test_a_fall_is_a_regression(new, verdict):
    (found,) = compare(by_id([scoring(10)]), by_id([scoring(new)]), Thresholds()).benchmarks
    assert found.verdict == verdict


def test_its_budget_is_a_minimum():
    assert budget_overruns({"score": 10}, scoring(10).metrics) is None
    assert "is 9 (count), under its budget of 10" in budget_overruns(
        {"score": 10}, scoring(9).metrics
    )


def test_a_search_prefers_more():
    trials = [Trial(Candidate((), ()), result=scoring(value)) for value in (5, 0, 20, 10)]
    assert min(trials, key=lambda trial: trial.cost("score")) is trials[2]
