import itertools

from hypothesis import given
from hypothesis import strategies as st

from iree_bench.emulator.counts import Workgroup, count, critical_path

# For each dispatch, its workgroups' instructions.
DISPATCHES = st.lists(st.lists(st.integers(0, 10**6), min_size=1, max_size=9), max_size=5)
THREADS = st.integers(1, 4)


def workgroups(dispatches, keys=None):
    return [
        Workgroup("kernel", str(key), number, instructions)
        for key, dispatch in zip(keys or itertools.count(), dispatches, strict=False)
        for number, instructions in enumerate(dispatch)
    ]


def test_each_workgroup_goes_to_the_least_loaded_thread():
    assert critical_path(workgroups([[5, 1, 1, 4], [3]]), 2) == 6 + 3


def test_a_repeated_dispatch_waits_for_the_one_before():
    assert critical_path(workgroups([[7], [7]], keys="aa"), 2) == 14


@given(DISPATCHES, THREADS)
def test_the_path_lies_between_perfect_sharing_and_none(dispatches, threads):
    total = sum(map(sum, dispatches))
    path = critical_path(workgroups(dispatches), threads)
    assert max(total / threads, sum(map(max, dispatches))) <= path <= total


@given(DISPATCHES, THREADS, st.randoms())
def test_the_schedulers_order_changes_nothing(dispatches, threads, random):
    in_order = workgroups(dispatches)
    assert count(random.sample(in_order, len(in_order)), threads) == count(in_order, threads)


def test_loading_is_left_out_even_where_it_shares_a_kernel():
    loading = [Workgroup("pack", "w", 0, 100), Workgroup("fill", "w", 0, 5)]
    inference = [Workgroup("fill", "x", 0, 7), Workgroup("matmul", "x", 0, 40)]
    counts = count(loading + inference, 2).per_inference(count(loading, 2))
    assert (counts.total, counts.critical_path) == (47, 47)
    assert list(counts.by_kernel.items()) == [("matmul", 40), ("fill", 7)]
