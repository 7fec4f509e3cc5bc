import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.base.signature import ELEMENTS, Tensor, TensorType, choose_function, fix_inputs

TYPES = st.builds(
    TensorType,
    st.lists(st.none() | st.integers(0, 10**9), max_size=6).map(tuple),
    st.sampled_from(list(ELEMENTS)),
)
IDS = [Tensor("ids", TensorType((None, 128), "i32"))]


@given(TYPES)
def test_a_type_survives_printing(type_):
    assert TensorType.parse(str(type_)) == type_


@given(st.text("0123456789x?ifsub -²", max_size=12))
def test_any_text_is_parsed_or_refused(text):
    with contextlib.suppress(UserError):
        assert TensorType.parse(text).element in ELEMENTS


def test_signed_is_another_spelling():
    assert TensorType.parse(" 2xsi8 ") == TensorType((2,), "i8")


@pytest.mark.parametrize("text", ["", "1x128", "1x128xint32", "-1x2xf32", "1xx2xf32", "sf32"])
def test_a_malformed_type_shows_the_notation(text):
    with pytest.raises(UserError, match="1x128xi32"):
        TensorType.parse(text)


def test_a_declared_type_fixes_dynamic_dimensions():
    assert [str(tensor) for tensor in fix_inputs(IDS, ["4x128xi32"])] == ["ids (4x128xi32)"]


@pytest.mark.parametrize("declared", [["1x128xi64"], ["1x64xi32"], ["128xi32"], ["1x128xi32"] * 2])
def test_a_declaration_that_doesnt_fit_lists_what_exists(declared):
    with pytest.raises(UserError, match=r"takes: ids \(\?x128xi32\)"):
        fix_inputs(IDS, declared)


@pytest.mark.parametrize("declared", [[], ["?x128xi32"]])
def test_an_open_dimension_is_refused(declared):
    with pytest.raises(UserError, match="dynamic dimension"):
        fix_inputs(IDS, declared)


def test_the_entry_function():
    assert choose_function(None, ["forward"]) == "forward"
    assert choose_function(None, ["init", "main"]) == "main"
    assert choose_function("init", ["init", "main"]) == "init"
    with pytest.raises(UserError, match="no function 'main'.\n.*one of: forward"):
        choose_function("main", ["forward"])
