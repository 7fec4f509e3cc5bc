"""Two builds at one commit, and series that run along the compiler."""

import contextlib
import json
import shlex
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.cli import commands
from iree_bench.cli import history as command
from iree_bench.compare.thresholds import Thresholds
from iree_bench.history import store
from iree_bench.history.series import all_series
from tests.support.results import at_commit, call, result, saved, times
from tests.support.workspace import git

FLAG = "--@rules_iree_bench//compilers:"


def measured(count, version="3.14.0", commit=0, flags=(), source="weights", **metrics):
    compiler = f"{version}rc20260101 @ {version.replace('.', '').ljust(40, 'a')}"
    return result(
        metrics=metrics or {"kernel_instructions": count},
        digests={"module": str(count), "source": source},
        versions={"compiler": compiler, "runtime": version},
        flags={"bazel": [FLAG + each for each in flags]} if flags else {},
        **at_commit(commit),
    )


@pytest.fixture
def history(tmp_path, capsys):
    def run(action, *arguments):
        call(command, action, *arguments, "--store", tmp_path / "store")
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    run.add = lambda each, *more: run("add", saved(tmp_path / "results.json", each), *more)
    return run


def bisects(shown):
    """The arguments of each command, which `bench` must accept."""
    found = [shlex.split(line)[4:] for line in shown if line.startswith("bazel run")]
    for words in found:
        assert commands.parse(["bench", *words]).command == "bisect"
    return [" ".join(words[1:]) for words in found]


def test_two_builds_at_one_commit_are_two_points(history):
    history.add(measured(300, "3.14.0"))
    history.add(measured(100, "3.13.0"))
    shown = history("show")
    assert shown[1].startswith("000000000000 2026-01-01 100 (IREE 3.13.0, build ")
    assert shown[2].endswith("step: +200.0%, with IREE 3.14.0 for 3.13.0")
    assert bisects(shown) == [
        "//:kws --metric=kernel_instructions --over=releases --good=3.13.0 --bad=3.14.0"
    ]
    with pytest.raises(UserError, match="Give --compiler a part of"):
        history("export", "--format=bencher")
    assert '"value": 100' in history("export", "--format=bencher", "--compiler=3.13")


def test_flags_on_the_command_line_give_a_series_of_its_own(history):
    for commit in 0, 1:
        history.add(measured(100, commit=commit))
        history.add(measured(50 - 25 * commit, commit=commit, flags=["flag=--a b"]))
    shown = history("show", "--threshold=kernel_instructions=2.5%")
    assert f"kws/x86_64 ('{FLAG}flag=--a b'): kernel_instructions" in shown
    assert "It lies in 000000000000..000100010001." in shown
    assert bisects(shown) == [
        "//:kws --metric=kernel_instructions --improvement --threshold=kernel_instructions=2.5%"
        f" --good={'0000' * 10} --bad={'0001' * 10} -- {FLAG}flag=--a b"
    ]


def test_a_series_along_releases(history):
    for version, count in {"3.10.0": 200, "3.9.0": 100, "3.11.0": 200}.items():
        for commit in 0, 1:
            history.add(measured(count, version, commit, flags=[f"use=@iree_{version}"]))
    history.add(measured(999, "3.11.0", commit=2, source="retrained"))
    shown = history("show", "--along=compiler")
    assert shown[0] == "kws/x86_64 (the model and flags of 000000000000): kernel_instructions"
    assert [line for line in shown if "2026" in line] == [
        "3.9.0 2026-01-01 100",
        "3.10.0 2026-01-01 200 step: +100.0%",
        "3.11.0 2026-01-01 200",
        "3.11.0 2026-01-01 999",
    ]
    assert bisects(shown) == [
        "//:kws --metric=kernel_instructions --over=releases --good=3.9.0 --bad=3.10.0"
    ]


def test_two_releases_show_a_step_in_time_if_each_ran_at_several_commits(history):
    for commit in range(8):
        late = commit >= 4
        latency = times(1.2e6 if late else 1e6, seed=commit)
        history.add(measured(late, f"3.1{3 + late}.0", commit, latency=latency))
    assert "--good=3.13.0 --bad=3.14.0" in bisects(history("show", "--along=compiler"))[0]


def test_a_series_along_the_commits_of_a_checkout(history, tmp_path, monkeypatch):
    git(tmp_path, "init")
    for day in 1, 2:
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2026-03-0{day}T12:00Z")
        git(tmp_path, "commit", "--allow-empty", "-m", "A change")
    old, new = git(tmp_path, "rev-parse", "HEAD~", "HEAD").split()
    for count, revision in (200, []), (100, ["--compiler=HEAD~"]):
        local = measured(count, flags=["use=@rules_iree_bench//compilers:local"])
        local.versions["compiler"] = "(unknown)"
        history.add(local, "--iree_checkout", tmp_path, *revision)
    shown = history("show", "--along=compiler")
    assert shown[1:3] == [f"{old[:12]} 2026-03-01 100", f"{new[:12]} 2026-03-02 200 step: +100.0%"]
    assert f"--good={old} --bad={new} --iree_checkout=FOLDER" in bisects(shown)[0]


def test_version_1_runs_along_the_compiler_and_isnt_changed_by_that(history, tmp_path):
    with contextlib.closing(sqlite3.connect(path := tmp_path / "store")) as connection:
        connection.executescript(Path(__file__).with_name("history_v1.sql").read_text())
    before = path.read_bytes()
    assert history("show", "blazeface/*", "--along=compiler")[1] == "3.14.0 2026-11-15 2.04 ms"
    assert path.read_bytes() == before
    history.add(measured(1))
    assert history("show", "blazeface/*", "--along=compiler")[1] == "3.14.0 2026-11-15 2.04 ms"
    assert (
        len(
            json.loads("".join(history("export", "--format=results", "--commit=sample")))["results"]
        )
        == 3
    )


def test_what_the_first_release_adds_later_is_read_too(history, tmp_path):
    history.add(measured(100))
    history.add(measured(200, commit=1))
    whole = history("show")
    with contextlib.closing(sqlite3.connect(tmp_path / "store")) as connection, connection:
        connection.execute("DELETE FROM builds WHERE result_number = 2")
    assert history("show") == whole


RUNS = st.tuples(st.integers(1, 4), st.sampled_from(["3.9.0", "3.10.0"]), st.integers(0, 2))


@settings(max_examples=25)
@given(st.lists(RUNS, min_size=1, max_size=8), st.sampled_from(["commits", "compiler"]))
def test_no_point_mixes_two_builds(tmp_path_factory, runs, along):
    path = tmp_path_factory.mktemp("store") / "store"
    store.add(path, [store.entry(measured(*each)) for each in runs])
    with store.reading(path) as stored:
        (series,) = all_series(stored, "kws/x86_64", Thresholds(), along)
    builds = {each if along == "commits" else each[:2] for each in runs}
    assert sorted(point.value for point in series.points) == sorted(each[0] for each in builds)
