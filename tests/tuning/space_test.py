import ast
import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.errors import UserError
from iree_bench.mends.rewrites import MENDS
from iree_bench.tune import space, vetting
from iree_bench.tune.build_file import starlark
from tests.support.pipeline import COMPILER

OWN = '[level]\nchoices.low.flags = ["--iree-opt-level=O1"]\n[tiling]\n'


def test_the_pinned_compiler_takes_every_flag():
    assert [*vetting.refusals(COMPILER, space.built_in())] == []


def test_it_refuses_a_wrong_name_and_a_wrong_value():
    text = (
        '[k]\nchoices.a.flags = ["--iree-opt-levle=O3"]\nchoices.b.flags = ["--iree-opt-level=O9"]'
    )
    name, value = vetting.refusals(COMPILER, space.parse(text, "mine"))
    assert "Did you mean '--iree-opt-level=O3'" in name[2]
    assert value[:2] == ("k", "b")


def test_every_mend_is_tried():
    choices = [choice for knob in space.built_in().values() for choice in knob.choices.values()]
    assert {mend for choice in choices for mend in choice.mends} == set(MENDS)


def test_a_users_knobs_come_first_and_replace_ours():
    joined = space.joined(space.parse(OWN, "mine"))
    assert [[*knob.choices] for knob in joined.values()][:2] == [["low"], []]
    assert joined.keys() == space.built_in().keys()
    assert [*space.joined({}, only=["level", "tiling"])] == ["tiling", "level"]
    with pytest.raises(UserError, match="no knob 'tilling'"):
        space.joined({}, only=["tilling"])


def test_a_knob_applies_to_its_backend_or_architecture():
    knobs = space.built_in()
    names = "level", "tiling", "riscv_distribution"
    assert [knobs[name].applies_to("riscv32") for name in names] == [True, True, True]
    assert [knobs[name].applies_to("x86_64") for name in names] == [True, True, False]
    assert [knobs[name].applies_to("cuda") for name in names] == [True, False, False]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "my space.TOML").write_bytes(OWN.replace("\n", "\r\n").encode(encoding))
    assert space.read(path) == space.parse(OWN, "mine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[k", "mine can't be read"),
        ('[k]\nchoices.a.flag = ["--a"]', "The knob 'k' of mine .* unknown field `flag`"),
        ('[k]\nchoices.a.flags = "--a"', "Expected `array`"),
        ('[k]\nchoices.a.flags = ["a b"]', "matching regex"),
        ('[k]\nonly_for = ["arm64"]', "Invalid enum value 'arm64'"),
        ('["a b"]', "matching regex"),
        ("k = " + "[" * 100_000, "mine can't be read"),
        ("[k]\n" + "".join(f"choices.{n} = {{}}\n" for n in range(501)), "more than 500 choices"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UserError, match=message):
        space.parse(text, "mine")


@given(st.integers(0, len(OWN)), st.integers(0, 5), st.text(max_size=5))
def test_an_edit_gives_a_space_or_a_short_error(start, length, inserted):
    with contextlib.suppress(UserError):
        found = space.parse(OWN[:start] + inserted + OWN[start + length :], "mine")
        choices = [choice for knob in found.values() for choice in knob.choices.values()]
        assert all(flag.startswith("-") for choice in choices for flag in choice.flags)


@given(st.dictionaries(st.text(), st.none() | st.integers() | st.lists(st.text())))
def test_a_flag_stays_text_in_a_build_file(value):
    assert ast.literal_eval(starlark(value)) == value
