"""bench add --write."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.declare import writing
from iree_bench.declare.writing import Call

DEFS = "@rules_iree_bench//bench_rules:defs.bzl"
EXTENSIONS = "@rules_iree_bench//bench_rules:extensions.bzl"
TARGETS = [Call("iree_model", {"name": "net"}), Call("iree_module", {"name": "net_module"})]
TAG = Call("url_file", {"name": "net", "url": "u"})
OPENINGS = ["# Licence.\n", '"""About."""', ""]
LOADS = [
    'load(":a.bzl", "a")',
    f'load("{DEFS}", "iree_model")',
    f'load(\n    "{DEFS}",  # Why.\n    "iree_import",\n    other = "iree_module",\n)',
]
BODIES = ['# About a.\na(name = "x")', 'X = ["é", "\\n"]', ""]


@given(*(st.lists(st.sampled_from(each), unique=True) for each in (OPENINGS, LOADS, BODIES)))
def test_a_build_file_keeps_all_it_had_and_loads_each_rule_once(opening, loads, body):
    written = writing.with_targets("\n".join([*opening, *loads, *body]), TARGETS)
    assert all(each in written for each in [*opening, *body, *{*loads} - {LOADS[1]}])
    calls = [x.value for x in ast.parse(written).body if isinstance(x.value, ast.Call)]
    is_load = [each.func.id == "load" for each in calls]
    assert is_load == sorted(is_load, reverse=True)
    loaded = [x.value for each in calls[: sum(is_load)] for x in each.args[1:]]
    assert loaded.count("iree_model") == loaded.count("iree_module") == 1
    assert written.endswith('name = "net_module",\n)\n')


def test_the_extension_is_used_once_under_the_users_own_name():
    used = 'ext = use_extension("@rules_iree_bench//bench_rules:extensions.bzl", "iree")\n'
    written = writing.with_repositories(used, [TAG])
    assert written.count("use_extension") == 1
    assert "\next.url_file(" in written
    assert written.endswith('use_repo(ext, "net")\n')


@pytest.mark.parametrize(
    "used",
    [
        'iree = use_extension("//:other.bzl", "iree")',
        'iree, iree_bench = "a", "b"',
        f'iree = use_extension("{EXTENSIONS}", "iree", dev_dependency = True)',
    ],
)
def test_a_variable_of_the_users_is_left_alone(used):
    theirs, ours = (x for x in ast.parse(writing.with_repositories(used, [TAG])).body[:2])
    proxy = ours.targets[0].id
    assert proxy not in {x.id for x in ast.walk(theirs) if isinstance(x, ast.Name)}
    assert writing.with_repositories(used, [TAG]).endswith(f'use_repo({proxy}, "net")\n')


class FakeBazel:
    """Gives these answers to queries, and raises those that are errors."""

    def __init__(self, *answers):
        self.answers = [*answers]

    def output(self, *_arguments):
        if isinstance(answer := self.answers.pop(0) if self.answers else "", BaseException):
            raise answer
        return answer


def test_a_file_keeps_its_line_ends_and_a_foreign_model_is_copied(tmp_path):
    (root := tmp_path / "root").mkdir()
    (root / "BUILD").write_bytes(b"\xef\xbb\xbfX = 1\r\n")
    (model := tmp_path / "my net.onnx").write_bytes(b"model")
    (root / "BUILD").chmod(0o750)
    writing.write(FakeBazel(), root, root, [], TARGETS, [model])
    assert (root / "BUILD").stat().st_mode & 0o777 == 0o750
    text = (root / "BUILD").read_bytes()
    assert b"X = 1\r\n" in text
    assert text.count(b"\n") == text.count(b"\r\n") == text.count(b"\r")
    assert {x.name for x in root.iterdir()} == {"BUILD", model.name}
    assert (root / model.name).read_bytes() == b"model"


@pytest.mark.parametrize(
    ("build", "answers", "message"),
    [
        ("", ["//:a\n//:net_module"], "already declares net_module"),
        ("<<<<<<< HEAD", [], "can't be read"),
        ("", [UserError("Failed.", "")], "doesn't load as it is"),
        ("\ufeffX = 1", ["", UserError("Failed.", "")], "so nothing was changed"),
        (None, [UserError("Failed.", "")], "so nothing was changed"),
        ("", ["", KeyboardInterrupt("Stopped")], "Stopped"),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, build, answers, message):
    (root := tmp_path / "root").mkdir()
    (model := tmp_path / "saved").mkdir()
    before = {"MODULE.bazel": ""} | ({} if build is None else {"BUILD.bazel": build})
    for name, text in before.items():
        (root / name).write_text(text)
    with pytest.raises((UserError, KeyboardInterrupt), match=message):
        writing.write(FakeBazel(*answers), root, root, [TAG], TARGETS, [model])
    assert {x.name: x.read_text() for x in root.iterdir()} == before
