"""The search, its revisions and its refusals. tests/e2e has whole searches."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import Interruption, UserError
from iree_bench.bisect import marking, progress, revisions, search, symptom
from iree_bench.bisect.built import Built
from iree_bench.bisect.symptom import Goal, Symptom
from iree_bench.compare.thresholds import Thresholds
from iree_bench.results.checks import Check
from tests.support.results import result, without_numbers
from tests.support.workspace import git


def searched(count, first_bad, broken):
    marks = {0: "good", count - 1: "bad"}
    while (number := search.next_to_try(marks)) is not None:
        assert number not in marks
        marks[number] = "skipped" if number in broken else "bad" if number >= first_bad else "good"
    return marks


@given(st.integers(2, 200), st.data())
def test_only_broken_revisions_are_left_between_the_bounds(count, data):
    first_bad = data.draw(st.integers(1, count - 1))
    broken = data.draw(st.sets(st.integers(0, count - 1))) - {0, count - 1}
    good, bad = search.bounds(searched(count, first_bad, broken))
    assert good < first_bad <= bad
    assert {*range(good + 1, bad)} <= broken


def test_64_commits_take_8_builds_wherever_one_is_broken():
    marks = (searched(64, bad, {broken}) for bad in range(1, 64) for broken in range(64))
    assert max(sum(mark != "skipped" for mark in each.values()) for each in marks) == 8


@given(st.integers(1, 999).filter(lambda bad: not 400 <= bad <= 600))
def test_a_run_of_broken_revisions_isnt_tried_one_by_one(first_bad):
    assert len(searched(1000, first_bad, range(400, 600))) <= 3 * math.log2(1000)


@pytest.fixture
def merged(tmp_path):
    """main has a, b, a merge and d. The merged branch has x and y, and begins at a."""

    def commit(name):
        git(tmp_path, "commit", "--allow-empty", "-m", name)
        git(tmp_path, "tag", name)

    git(tmp_path, "init", "--initial-branch=main")
    for name in "ab":
        commit(name)
    git(tmp_path, "switch", "--detach", "a")
    for name in "xy":
        commit(name)
    git(tmp_path, "switch", "main")
    git(tmp_path, "merge", "--no-ff", "y", "-m", "merge")
    commit("d")
    return tmp_path


@pytest.mark.parametrize(("good", "path"), [("a", "a b merge d"), ("x", "x y merge d")])
def test_a_search_follows_the_parent_that_leads_to_the_good_end(merged, good, path):
    found = revisions.commits_between(merged, good, "d")
    assert [each.title.split()[1] for each in found] == path.split()
    other = git(merged, "rev-parse", "y" if good == "a" else "b")
    assert [each.merged for each in found[1:]] == [None, other, None]


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ("d", "a", "no ancestor"),
        ("b", "y", "no ancestor"),
        ("d", "HEAD", "Both ends"),
        ("a", "z", "no commit"),
    ],
)
def test_ends_that_are_no_range(merged, good, bad, cause):
    with pytest.raises(UserError, match=cause):
        revisions.commits_between(merged, good, bad)


def test_tags_that_look_like_versions_are_commits(merged, monkeypatch):
    monkeypatch.setenv("BUILD_WORKSPACE_DIRECTORY", str(merged))
    assert revisions.are_releases("3.12", "3.14.0rc20261115")
    for name in "3.12", "3.13":
        git(merged, "tag", name)
    assert not revisions.are_releases("3.12", "3.13")
    assert not revisions.are_releases("3.14", "HEAD")


def built(*results):
    return Built({each.target: each for each in results})


def counted(count, size=100, model="kws", **fields):
    metrics = {"kernel_instructions": count, "module_size": size}
    return result(model, module=f"{count} {size}", metrics=metrics, **fields)


def crashed(said):
    reason = f"The compile failed: //:kws: iree-compile exited with 1:\n  {said}\nFix it."
    return without_numbers("failed", reason=reason)


WRONG = result(metrics={}, status="failed", check=Check("failed", 1), reason="It differs.")


def find(good, bad, **goal):
    found = symptom.find(built(*good), built(*bad), Goal(Thresholds(), **goal))
    return [(each.target, each.metric) for each in found]


def test_a_failure_comes_first_then_speed_then_the_largest_change():
    good = [counted(1000), counted(1000, model="bert")]
    bad = [counted(1010, size=200), counted(1100, model="bert")]
    assert find(good, bad) == [
        ("//:bert", "kernel_instructions"),
        ("//:kws", "kernel_instructions"),
        ("//:kws", "module_size"),
    ]
    assert find(good, bad, metric="module_size") == [("//:kws", "module_size")]
    assert find(good, [WRONG, bad[1]]) == [("//:kws", None)]


def test_a_new_id_or_a_broken_budget_doesnt_stop_a_search_by_metric():
    over = counted(2000, id="kws/x86_64/flagged", status="failed", reason="Over its budget.")
    assert find([counted(1000)], [over], metric="kernel_instructions")
    assert find([counted(1000)], [over]) == [("//:kws", None)]


@pytest.mark.parametrize(
    ("good", "bad", "goal", "message"),
    [
        (WRONG, WRONG, {}, "The good end isn't good. //:kws failed: It differs."),
        (counted(1000), counted(1001), {}, "don't differ in any metric"),
        (counted(1000), counted(2000), {"failure": True}, "leave out --failure"),
        (
            counted(1000),
            counted(900),
            {},
            r"\(-10.0%\), so it improved.\nTo find where, add --impr",
        ),
        (counted(1000), counted(2000), {"improvement": True}, "Leave out --improvement"),
        (counted(1000), WRONG, {"metric": "module_size"}, "search by --failure"),
        (counted(1000), counted(2000), {"metric": "latency"}, "one of: kernel_instructions, mod"),
        (counted(1000), counted(2000, model="other"), {}, "exists at the bad end"),
    ],
)
def test_ends_that_leave_nothing_to_search_for(good, bad, goal, message):
    with pytest.raises(UserError, match=message):
        find([good], [bad], **goal)


@pytest.mark.parametrize(
    ("metric", "bad", "between", "mark"),
    [
        ("kernel_instructions", counted(2000), counted(1400), "good"),
        ("kernel_instructions", counted(2000), counted(1600), "bad"),
        ("kernel_instructions", counted(500), counted(400), "bad"),
        ("kernel_instructions", counted(2000), WRONG, "skipped"),
        ("kernel_instructions", counted(2000), counted(2000, model="other"), "skipped"),
        (None, WRONG, counted(2000), "good"),
        (None, WRONG, WRONG, "bad"),
        (None, WRONG, crashed("error: no"), "skipped"),
        (
            None,
            crashed("a/m.mlir:3:1: error: op_7 is odd"),
            crashed("b/m.mlir:9:2: error: op_8 is odd"),
            "bad",
        ),
        (None, crashed("error: op is odd"), crashed("Unknown command line argument"), "skipped"),
    ],
)
def test_how_a_revision_is_marked(metric, bad, between, mark):
    found, ends = Symptom("//:kws", "kws", metric), (built(counted(1000)), built(bad))
    assert marking.judge(found, built(between), ends, [], Goal(Thresholds())).mark == mark


@pytest.mark.parametrize(
    ("ending", "restart", "is_kept"),
    [
        (KeyboardInterrupt(), False, True),
        (Interruption("Killed.", ""), False, True),
        (KeyboardInterrupt(), True, False),
        (UserError("Bad input.", ""), False, False),
    ],
)
def test_only_an_interrupted_search_is_resumed(tmp_path, monkeypatch, ending, restart, is_kept):
    def stop():
        with progress.kept_if_interrupted("key", restart=False) as kept:
            kept.state.built[3] = built(counted(1000))
            kept.save()
            raise ending

    monkeypatch.setenv("IREE_BENCH_HOME", str(tmp_path))
    with pytest.raises(type(ending)):
        stop()
    for key, expected in ("another", False), ("key", is_kept), ("key", False):
        with progress.kept_if_interrupted(key, restart) as kept:
            assert kept.state.built == ({3: built(counted(1000))} if expected else {})
