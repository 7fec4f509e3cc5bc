import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.signature import Tensor, TensorType
from iree_bench.contracts.workload import PREFILL_TOKENS, Generation, at_shape, size_of
from iree_bench.harness import generation


@given(st.integers(1, 100), st.integers(2, 40))
def test_every_token_is_given_once_at_its_position(prompt_tokens, new_tokens):
    wanted = Generation(prompt_tokens, new_tokens)
    tokens = np.arange(1, prompt_tokens + new_tokens)
    values = [[*map(int, x.partition("=")[2].split())] for x in generation.inputs(tokens, wanted)]
    prefills, steps, cache = (
        values[: 3 * wanted.prefill_calls],
        values[3 * wanted.prefill_calls :],
        {},
    )
    for chunk, (start,), (last,) in zip(*[iter(prefills)] * 3, strict=True):
        assert len(chunk) == PREFILL_TOKENS
        cache |= dict(enumerate(chunk[: last + 1], start))
    assert len(cache) == prompt_tokens
    for (token,), (position,) in zip(*[iter(steps)] * 2, strict=True):
        assert position == len(cache)
        cache[position] = token
    assert [*cache.values()] == tokens.tolist()


@given(st.lists(st.none() | st.integers(1, 9), min_size=1, max_size=4), st.integers(1, 99))
def test_a_size_is_short_for_the_types_that_it_gives(shape, size):
    inputs = [Tensor("x", TensorType((*shape, None), "f32"))]
    (sized,) = at_shape(inputs, size)
    assert at_shape(inputs, [str(sized.type)]) == [sized]
    assert size_of(inputs, size) == size ** (shape.count(None) + 1)
