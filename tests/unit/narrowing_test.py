import math

from hypothesis import given
from hypothesis import strategies as st

from iree_bench.diagnose import narrowing

SIZES = st.integers(1, 300)


@given(SIZES, st.data())
def test_the_first_wrong_node_is_found_in_few_tries(size, data):
    wrong, tried = data.draw(st.sets(st.integers(0, size - 1), min_size=1)), set()

    def fails(nodes):
        tried.add(nodes)
        return not wrong.isdisjoint(nodes)

    assert narrowing.first_failing(range(size), fails) == range(min(wrong), min(wrong) + 1)
    assert len(tried) <= math.ceil(math.log2(size)) + 1


@given(SIZES, st.data())
def test_nodes_that_fail_only_together_are_found_with_no_others(size, data):
    first, last = sorted(data.draw(st.lists(st.integers(0, size - 1), min_size=2, max_size=2)))
    found = narrowing.first_failing(range(size), lambda nodes: first in nodes and last in nodes)
    assert found == range(first, last + 1)


@given(SIZES, st.data())
def test_a_suspect_is_kept_with_only_the_nodes_that_it_needs(size, data):
    positions = st.lists(st.integers(0, size - 1), min_size=3, max_size=3)
    first, suspect, last = sorted(data.draw(positions))
    found = narrowing.failing_around(suspect, range(size), lambda x: first in x and last in x)
    assert found == range(first, last + 1)
    assert narrowing.failing_around(suspect, range(size), lambda nodes: False) is None


@given(st.integers(0, 300))
def test_no_node_is_blamed_if_no_part_fails(size):
    assert narrowing.first_failing(range(size), lambda nodes: False) is None


@given(st.integers(1, 12), st.data())
def test_only_the_settings_that_matter_are_kept(size, data):
    needed = data.draw(st.sets(st.integers(0, size - 1), min_size=1))
    assert narrowing.fewest(range(size), needed.issubset) == sorted(needed)
