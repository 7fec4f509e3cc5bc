import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.rewrites.patterns import REWRITES
from iree_bench.tune import space
from tests.support.pipeline import COMPILER

OWN = '[level]\nchoices.low.flags = ["--iree-opt-level=O1"]\n[tiling]\n'


def test_the_pinned_compiler_takes_every_flag():
    assert [*space.refusals(COMPILER, space.built_in())] == []


def test_it_refuses_a_wrong_name_and_a_wrong_value():
    text = (
        '[k]\nchoices.a.flags = ["--iree-opt-levle=O3"]\nchoices.b.flags = ["--iree-opt-level=O9"]'
    )
    name, value = space.refusals(COMPILER, space.parse(text, "mine"))
    assert "Did you mean '--iree-opt-level=O3'" in name[2]
    assert value[:2] == ("k", "b")


def test_every_rewrite_is_tried():
    choices = [choice for option in space.built_in().values() for choice in option.choices.values()]
    assert {rewrite for choice in choices for rewrite in choice.rewrites} == set(REWRITES)


def test_a_users_options_come_first_and_replace_ours():
    joined = space.joined(space.parse(OWN, "mine"))
    assert [[*option.choices] for option in joined.values()][:2] == [["low"], []]
    assert joined.keys() == space.built_in().keys()
    assert [*space.joined({}, only=["level", "tiling"])] == ["tiling", "level"]
    with pytest.raises(UserError, match="no option 'tilling'"):
        space.joined({}, only=["tilling"])


def test_an_option_applies_to_its_backend_or_architecture():
    options = space.built_in()
    names = "level", "tiling", "riscv_distribution"
    assert [options[name].applies_to("riscv32") for name in names] == [True, True, True]
    assert [options[name].applies_to("x86_64") for name in names] == [True, True, False]
    assert [options[name].applies_to("cuda") for name in names] == [True, False, False]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "my space.TOML").write_bytes(OWN.replace("\n", "\r\n").encode(encoding))
    assert space.read(path) == space.parse(OWN, "mine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[k", "mine can't be read"),
        ('[k]\nchoices.a.flag = ["--a"]', "The option 'k' of mine .* unknown field `flag`"),
        ('[k]\nchoices.a.flags = "--a"', "Expected `array`"),
        ('[k]\nchoices.a.flags = ["a b"]', "matching regex"),
        ('[k]\nonly_for = ["arm64"]', "'arm64' isn't one of aarch64"),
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
        choices = [choice for option in found.values() for choice in option.choices.values()]
        assert all(flag.startswith("-") for choice in choices for flag in choice.flags)
