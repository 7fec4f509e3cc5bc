import ast

from hypothesis import given
from hypothesis import strategies as st

from iree_bench.bazel import starlark

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, st.booleans())
def test_a_value_is_read_as_it_was_written(value, expand_lists):
    assert ast.literal_eval(starlark.literal(value, expand_lists=expand_lists)) == value


@given(st.text())
def test_a_comment_has_one_line(text):
    assert len(starlark.comment(text).splitlines()) == 1


def test_a_call_leaves_out_what_is_empty():
    arguments = {"name": "a", "flags": ["b"], "data": [], "member": None}
    assert starlark.call("f", arguments) == 'f(\n    name = "a",\n    flags = ["b"],\n)'
    assert '    flags = [\n        "b",\n    ],' in starlark.call("f", arguments, expand_lists=True)
