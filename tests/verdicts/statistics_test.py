import random
from fractions import Fraction

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.compare import latency
from iree_bench.compare.intervals import Samples, estimate
from iree_bench.compare.judging import compare
from iree_bench.compare.thresholds import Thresholds
from iree_bench.history.steps import exact_steps, noisy_steps
from tests.support.results import result, times

TIMES = st.lists(st.integers(1, 2**63), min_size=9, max_size=30)
THRESHOLD = Fraction(3, 100)


def spiky(chance, shape):
    """Skewed, with one sample in twenty spoilt."""
    return 1e6 * chance.lognormal(0, 0.05, shape) * np.where(chance.random(shape) < 0.05, 3, 1)


@given(TIMES, TIMES)
def test_swapping_the_sides_inverts_the_interval(base, new):
    forward, backward = estimate([Samples(base, new), Samples(new, base)], 0.01)
    assert -1 <= forward.low <= forward.change <= forward.high < float("inf")
    assert (forward.low > 1e-9) <= (backward.high < 0)
    if 1e-6 < 1 + forward.change < 1e6:
        assert (1 + forward.change) * (1 + backward.change) == pytest.approx(1)


def test_pairs_get_the_interval_of_their_trimmed_mean():
    base, new = spiky(np.random.default_rng(0), (2, 25))
    (found,) = estimate([Samples(base, new, paired=True)], 0.01)
    expected = scipy.stats.mstats.trimmed_mean_ci(np.log(new / base), alpha=0.01)
    assert np.log1p([found.low, found.high]) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("paired", [False, True])
def test_intervals_cover_the_truth_as_often_as_they_say(paired):
    base, new = spiky(np.random.default_rng(1), (2, 4000, 15))
    found = estimate([Samples(b, 1.1 * n, paired) for b, n in zip(base, new, strict=True)], 0.05)
    assert 0.94 < np.mean([each.low <= 0.1 <= each.high for each in found]) < 0.97


def test_many_benchmarks_raise_no_alarm_by_chance():
    def run(seed):
        samples = spiky(np.random.default_rng(seed), (2000, 10)).tolist()
        return {
            f"{n}/x86_64": result(str(n), str(seed), metrics={"latency": each})
            for n, each in enumerate(samples)
        }

    base, new = run(1), run(2)
    new["7/x86_64"].metrics["latency"].samples = times(2e6, 0.05)
    any_change = Thresholds(["latency=0%"])
    found = compare(base, new, any_change)
    assert found.summary.startswith("1 regressed, ")
    assert "improved" not in found.summary
    # One at a time, they would have.
    alone = [compare({k: base[k]}, {k: new[k]}, any_change).has_alarm for k in list(base)[8:908]]
    assert any(alone)


def test_looking_again_and_again_keeps_the_error_rate():
    base, new = spiky(np.random.default_rng(3), (2, 1000, latency.LOOKS[-1]))
    ever_wrong = set()
    for rounds in latency.LOOKS:
        samples = {n: Samples(base[n, :rounds], new[n, :rounds], True) for n in range(1000)}
        found = latency.intervals(samples, tests=1)
        ever_wrong |= {n for n, each in found.items() if not each.low <= 0 <= each.high}
    assert len(ever_wrong) <= 1000 * latency.ERROR_RATE


def test_a_count_steps_at_once():
    assert exact_steps([100, 100, 103, 110, 110, 0, 5], THRESHOLD) == {3: 103, 5: 110, 6: 0}


@pytest.mark.parametrize("seed", range(20))
def test_a_time_steps_at_the_right_commits(seed):
    chance = random.Random(seed)
    up, down = chance.randint(4, 30), chance.randint(36, 55)
    levels = [1.25e6 if up <= commit < down else 1e6 for commit in range(60)]
    values = [level * chance.lognormvariate(0, 0.015) for level in levels]
    assert list(noisy_steps(values, THRESHOLD)) == [up, down]


def test_a_short_history_can_step():
    assert list(noisy_steps([*times(count=3), *times(1.2e6, count=3)], THRESHOLD)) == [3]


@pytest.mark.parametrize("length", [6, 12, 50])
def test_noise_and_spikes_are_seldom_steps(length):
    histories = spiky(np.random.default_rng(length), (500, length)).tolist()
    assert sum(bool(noisy_steps(values, THRESHOLD)) for values in histories) <= 10


def test_a_slowdown_within_the_threshold_is_seldom_called_regressed():
    base, new = spiky(np.random.default_rng(4), (2, 500, latency.LOOKS[-1]))
    ever_regressed = set()
    for rounds in latency.LOOKS:
        samples = {n: Samples(base[n, :rounds], 1.025 * new[n, :rounds], True) for n in range(500)}
        found = latency.intervals(samples, tests=1).items()
        ever_regressed |= {n for n, each in found if latency.judge(each, 0.03)[0] == "regressed"}
    assert len(ever_regressed) <= 500 * latency.ERROR_RATE
