import itertools

from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.harness.sampler import Sampler


def clocks(names, failing_at=None):
    """Timers whose samples say when they were taken."""
    ticks = itertools.count()

    def sample():
        if (tick := next(ticks)) == failing_at:
            raise UserError("It crashed.", "Run again.")
        return tick

    return dict.fromkeys(names, sample)


def test_without_shuffling_the_order_alternates():
    sampler, timers = Sampler(shuffle=False), clocks("ab")
    for _ in range(3):
        sampler.take_round(timers)
    assert sampler.samples == {"a": [0, 3, 4], "b": [1, 2, 5]}


def test_with_shuffling_no_order_is_ruled_out():
    sampler, timers = Sampler(), clocks("abc")
    for _ in range(300):
        sampler.take_round(timers)
    rounds = zip(*map(sampler.samples.get, "abc"), strict=True)
    assert len({tuple(tick % 3 for tick in each) for each in rounds}) == 6


@given(st.integers(0, 11))
def test_a_failure_costs_its_round_and_its_timer_and_nothing_else(failing_at):
    sampler, timers = Sampler(), clocks("abc", failing_at)
    for _ in range(6):
        sampler.take_round(timers)
    (failed,) = sampler.failures
    first, second = (sampler.samples[name] for name in "abc" if name != failed)
    assert (sampler.rounds, len(sampler.samples[failed])) == (5, failing_at // 3)
    assert [abs(a - b) < 3 for a, b in zip(first, second, strict=True)] == [True] * 5
