import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.check import strength, tolerance
from iree_bench.check.distance import Errors
from iree_bench.results.checks import Tolerance

VECTORS = st.lists(st.floats(-1e6, 1e6, width=32), min_size=4, max_size=4).map(np.float32)


def within(actual, expected, allowed):
    return Errors.between([(actual, expected)], allowed.rtol).are_within(allowed)


def passes(actual, expected, noisy=None, **kwargs):
    allowed = tolerance.choose([expected], noisy=[] if noisy is None else [[noisy]], **kwargs)
    if "step" in kwargs and "atol" not in kwargs:
        allowed = tolerance.for_quantized(allowed, kwargs["step"], expected.size)
    return within(actual, expected, allowed)


@given(VECTORS)
def test_a_reference_matches_itself(expected):
    assert passes(expected, expected)


@given(VECTORS, st.integers(0, 3), st.sampled_from([np.nan, np.inf, -np.inf]))
def test_nothing_excuses_nan_or_an_infinity(expected, position, value):
    actual = expected.copy()
    actual[position] = value
    assert not passes(actual, expected, atol=1e30, rtol=1e30)


@given(VECTORS, VECTORS, VECTORS, st.floats(0, 1e6), st.sampled_from([0, 0.1, 1, 2]))
def test_no_fixed_answer_passes_an_output_that_depends_on_its_input(
    first, second, answer, atol, rtol
):
    allowed = Tolerance(atol, rtol)
    if strength.depends_on_input([first, second], allowed):
        for fixed in (answer, (first + second) / 2, first, answer * 0):
            assert not all(within(fixed, each, allowed) for each in (first, second))


@pytest.mark.parametrize("scale", [1e-19, 1, 1e9])
def test_the_default_follows_the_outputs_scale(scale):
    expected = np.float32([0, 1, -2, 3]) * np.float32(scale)
    assert passes(expected + np.float32(1e-5 * scale), expected)
    assert not passes(expected + np.float32(1e-2 * scale), expected)


def test_a_huge_value_excuses_no_other():
    expected = np.float32([-1e9, -np.inf, 1, 2, 3])
    assert passes(expected, expected)
    assert not passes(expected + np.float32([0, 0, 0.1, 0, 0]), expected)
    assert not passes(np.float32([-1e9, 0, 1, 2, 3]), expected)


@pytest.mark.parametrize("dtype", ["bool", "int16", "int32", "int64"])
def test_indices_must_be_exact(dtype):
    expected, other = np.array([0, 1], dtype), np.array([1, 1], dtype)
    assert not passes(other, expected)


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_an_integer_may_differ_about_as_often_as_rounding_errors_change_it(dtype):
    expected, places = np.full(10000, 5, dtype), np.arange(10000)
    noisy = expected + (places < 20).astype(dtype)
    assert passes(expected + (places > 9990).astype(dtype), expected, noisy)
    assert not passes(expected + (places > 9000).astype(dtype), expected, noisy)


def test_large_integers_must_be_exact():
    assert not passes(np.int64([2**60 + 1]), np.int64([2**60]))


def test_a_dequantized_output_may_be_one_step_off_in_places():
    expected = np.float32([1, 2, 3])
    assert passes(expected + np.float32([0.25, 0, 0]), expected, step=0.25)
    assert not passes(expected + np.float32([0.5, 0, 0]), expected, step=0.25)


@given(st.integers(3, 3000), st.sampled_from([-1, 1]))
def test_one_step_off_everywhere_never_passes(size, direction):
    expected = np.zeros(size, np.int8)
    assert not passes(expected + np.int8(direction), expected, step=1)


def test_the_frameworks_own_disagreement_excuses_noise_but_not_bias():
    rng = np.random.default_rng(0)
    expected = rng.integers(-60, 60, 1000).astype(np.int8)
    second, third = (expected + rng.normal(0, 5, 1000).round().astype(np.int8) for _ in range(2))
    assert not passes(third, expected, step=1)
    assert passes(third, expected, second, step=1)
    assert not passes(expected + np.int8(1), expected, second, step=1)
    assert not passes(third, expected, second, step=1, atol=1)


def test_a_sensitive_value_excuses_a_few_errors_but_not_all():
    expected, first = np.ones(1000, np.float32), np.arange(1000) == 0
    assert passes(expected + first[::-1] / 10, expected, expected + first / 10)
    assert not passes(expected + 0.1, expected, expected + first / 10)


@given(seed=st.integers(0, 1000), channel=st.integers(0, 63))
def test_noise_excuses_other_noise_but_not_one_channels_bias(seed, channel):
    expected, *noises = np.random.default_rng(seed).normal(size=(3, 256, 64)).astype(np.float32)
    noisy, actual = (expected + noise / 10 for noise in noises)
    assert passes(actual, expected, noisy)
    actual[:, channel] += 0.1  # No more than the noise of one value.
    assert not passes(actual, expected, noisy)


@given(seed=st.integers(0, 1000), factor=st.sampled_from([0.9, 1.1]))
def test_noise_excuses_other_noise_but_not_a_wrong_scale(seed, factor):
    expected, *noises = np.random.default_rng(seed).normal(size=(3, 256, 64)).astype(np.float32)
    noisy, actual = (expected + noise / 10 for noise in noises)
    assert passes(actual, expected, noisy)
    assert not passes(expected * np.float32(factor), expected, noisy)


def test_a_second_implementation_with_nan_is_ignored():
    expected = np.float32([1, 2])
    assert not passes(expected + 1, expected, np.float32([np.nan, 2]))


def test_one_case_depends_on_its_input_unless_zeros_would_pass():
    assert strength.depends_on_input([np.int8([72, -72])], Tolerance(1, 0))
    assert not strength.depends_on_input([np.int8([1, 0])], Tolerance(1, 0))
