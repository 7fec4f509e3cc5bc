import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base import arrays
from iree_bench.base.errors import UserError
from iree_bench.base.signature import ELEMENTS, Tensor, TensorType
from iree_bench.check import inputs
from iree_bench.contracts.model import CheckSettings


def tensors(*types):
    return [Tensor(f"in{i}", TensorType.parse(text)) for i, text in enumerate(types)]


@given(
    st.lists(st.integers(0, 30), max_size=3),
    st.sampled_from([element for element in ELEMENTS if element != "i1"]),
    st.lists(st.integers(0, 127), min_size=2, max_size=2).map(sorted),
    st.integers(0, 9),
)
def test_inputs_are_valid_and_repeatable(shape, element, range_, case):
    tensor = Tensor("x", TensorType(tuple(shape), element))
    (first,), (second,) = (inputs.seeded_case([tensor], [range_], case) for _ in range(2))
    assert (first.shape, first.dtype) == (tuple(shape), arrays.dtype_of(tensor.type))
    assert np.all((range_[0] <= first) & (first <= range_[1]))
    assert first.tobytes() == second.tobytes()


def test_cases_and_inputs_differ():
    pair = tensors("64xf32", "64xf32")
    made = [each for case in range(6) for each in inputs.seeded_case(pair, [(-1, 1)] * 2, case)]
    assert len({array.tobytes() for array in made}) == 12


def test_some_cases_are_smooth_and_some_are_noise():
    image = tensors("96x96xui8")
    smooth, noise = (inputs.seeded_case(image, [(0, 255)], case)[0].astype(int) for case in (0, 1))
    assert np.abs(np.diff(smooth)).mean() < 10 < 70 < np.abs(np.diff(noise)).mean()
    assert (noise.min(), noise.max()) == (0, 255)


def test_ranges():
    found = tensors("f32", "i8", "ui8", "i1", "i64", "i32", "i32", "f32")
    ranges, _ = inputs.resolve_ranges(found, [("in6", (3, 4)), (7, (0, 0.5))], {"in5": 100})
    assert ranges == [(-1, 1), (-128, 127), (0, 255), (0, 1), (0, 1), (0, 99), (3, 4), (0, 0.5)]


@pytest.mark.parametrize("declared", [(1, (0, 1)), (-1, (0, 1)), ("mask", (0, 1))])
def test_a_range_for_no_input_lists_them(declared):
    with pytest.raises(UserError, match=r"one of: in0 \(4xi8\)"):
        inputs.resolve_ranges(tensors("4xi8"), [declared], {})


@pytest.mark.parametrize("range_", [(0, 255), (5, 4), (0.5, 1)])
def test_a_range_must_fit_the_type(range_):
    with pytest.raises(UserError, match="values of that type"):
        inputs.resolve_ranges(tensors("4xi8"), [(0, range_)], {})


def test_a_huge_input_is_refused_before_it_is_made():
    with pytest.raises(UserError, match="smaller batch"):
        inputs.seeded_case(tensors("1000000x1000000xf32"), [(0, 1)], 0)


@pytest.mark.parametrize(
    "json", ['{"atol": -1}', '{"rtol": "1e-4"}', '{"input_count": 0}', '{"input_ranges": [[0, 5]]}']
)
def test_a_malformed_setting_is_named(json):
    with pytest.raises(UserError, match="at `" + json.split('"')[1]):
        CheckSettings.of(msgspec.json.decode(json))


def seeded(case, table_sizes=(), declared=(), **types):
    found = [Tensor(name, TensorType.parse(text)) for name, text in types.items()]
    ranges, _ = inputs.resolve_ranges(found, declared, dict(table_sizes))
    return dict(zip(types, inputs.seeded_case(found, ranges, case), strict=True))


@given(st.integers(0, 9), st.integers(2, 40), st.sampled_from(["i64", "i32", "f32", "i1"]))
def test_a_mask_marks_at_least_the_first_half(case, size, element):
    for row in seeded(case, attention_mask=f"3x{size}x{element}")["attention_mask"].astype(int):
        assert row.tolist() == sorted(row, reverse=True)
        assert row.sum() >= size / 2


def test_masks_come_with_and_without_padding():
    assert [seeded(case, mask="1x8xi64")["mask"].sum() for case in range(3)] == [8, 6, 4]
    padding = seeded(2, key_padding_mask="1x4xi1")["key_padding_mask"]
    assert padding.tolist() == [[False, False, True, True]]


def test_a_mask_with_no_name_is_known_by_its_token_ids():
    made = seeded(1, {"arg0": 500}, arg0="1x8xi32", arg1="1x8xi32")
    assert made["arg1"].tolist() == [[1] * 6 + [0] * 2]


def test_a_length_covers_most_of_its_sequence():
    made = [seeded(case, audio="1x400xf32", audioLength="1xi64") for case in range(3)]
    assert [each["audioLength"].item() for each in made] == [400, 300, 200]


def test_positions_count():
    assert seeded(0, position_ids="1x4xi64")["position_ids"].tolist() == [[0, 1, 2, 3]]


def test_a_declared_range_overrules_a_name():
    assert not seeded(0, declared=[("mask", (0, 0))], mask="1x8xi64")["mask"].any()
