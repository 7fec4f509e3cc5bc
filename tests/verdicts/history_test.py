import contextlib
import csv
import io
import json
import os
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from iree_bench.base.errors import UserError
from iree_bench.cli import history as command
from iree_bench.compare.reading import read_results
from iree_bench.history import store
from iree_bench.results.schema import Machine
from tests.support.results import (
    BENCH,
    MARKUP,
    at_commit,
    call,
    result,
    saved,
    times,
    without_numbers,
)

SAMPLE = Path("tests/unit/results_v1.json")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a store?.sqlite"


@pytest.fixture
def history(path, capsys):
    def run(action, *arguments):
        call(command, action, *arguments, *([] if action == "merge" else ["--store", path]))
        return capsys.readouterr().out

    return run


@pytest.fixture
def file(tmp_path):
    numbers = iter(range(1000))
    return lambda *results: saved(tmp_path / f"{next(numbers)}.json", *results)


def count(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return connection.execute("SELECT count(*) FROM results").fetchone()[0]


def steps(shown):
    return [" ".join(line.split()) for line in shown.splitlines() if "step:" in line]


def test_a_series_is_in_commit_order_and_marks_its_step(history, file):
    def commit(number):
        late = number >= 6
        metrics = {
            "latency": times(1.2e6 if late else 1e6, seed=number),
            "module_size": 100 + 50 * late,
        }
        return file(result(module=str(late), metrics=metrics, **at_commit(number)))

    history("add", *map(commit, [9, 3, 0, 7, 1, 5, 8, 2, 6, 4]))
    shown = history("show", "kws/*")
    assert shown.startswith("kws/x86_64: latency on A CPU, 4 cores\n  000000000000  2026-01-01")
    (step,) = steps(shown)
    assert step.startswith("000600060006 2026-01-07 1.20 ms step: +")
    sizes = history("show", "--metric=module_size", "--last=1")
    assert steps(sizes) == ["000600060006 2026-01-07 150 B step: +50.0%"]
    assert not steps(history("show", "--threshold=latency=25%"))


@pytest.mark.parametrize(
    ("fields", "ending"),
    [({}, "with the same module"), ({"digests": {"source": "other"}}, "with other weights")],
)
def test_a_step_that_isnt_the_compilers(history, file, fields, ending):
    history("add", file(result(metrics={"peak_memory": 1}, **at_commit(0))))
    history("add", file(result(metrics={"peak_memory": 2}, **at_commit(1), **fields)))
    assert steps(history("show"))[0].endswith(ending)


def test_machines_and_origins_have_series_of_their_own(history, file):
    history("add", file(result(**at_commit(0))), "--machine=lab")
    history("add", file(result(machine=Machine("B", 1, "", 0), **at_commit(0))))
    history("add", file(result(labels={"source": "published"}, **at_commit(0))))
    assert history("show").count("kws/x86_64") == 3
    assert history("show", "--machine=lab").count("kws/x86_64") == 1
    with pytest.raises(UserError, match="one machine's results"):
        history("export", "--format=bencher")
    assert "kws/x86_64" in history("export", "--format=bencher", "--machine=lab")


def test_adding_twice_changes_nothing(history, path, tmp_path):
    history("add", SAMPLE, "--commit=abc")
    before = path.read_bytes()
    (again := tmp_path / "again.json").write_text(
        json.dumps(json.loads(SAMPLE.read_text()), sort_keys=True)
    )
    assert history("add", again, "--commit=abc").startswith("Added 0 ")
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        ([result()], "names no commit"),
        ([result(dirty=True, **at_commit(0))], "uncommitted changes"),
        ([result(**at_commit(0)), result("b", **at_commit(1))], "different commits"),
    ],
)
def test_one_bad_file_adds_nothing(history, file, path, results, cause):
    with pytest.raises(UserError, match=cause):
        history("add", file(result(**at_commit(5))), file(*results))
    assert not path.exists()


def test_a_kill_mid_write_loses_nothing(history, file, path):
    history("add", file(result(**at_commit(0))))
    size = path.stat().st_size

    def entries():
        # Until SQLite's cache has spilt half a transaction into the file itself.
        while path.stat().st_size == size:
            yield store.entry(result(os.urandom(4000).hex(), **at_commit(1)))
        os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            store.add(path, entries())
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert history("show").count("2026-01") == 1
    history("add", file(result(**at_commit(2))))
    assert count(path) == 2


def test_writers_at_once_lose_nothing(file, path):
    files = [file(*(result(str(n), **at_commit(c)) for n in range(1000))) for c in range(4)]
    writers = [subprocess.Popen([BENCH, "history", "add", each, "--store", path]) for each in files]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert count(path) == 4000


@pytest.mark.parametrize(
    ("sql", "cause"),
    [("PRAGMA application_id = 1", "other program's"), ("PRAGMA user_version = 2", "version 2")],
)
def test_a_store_that_isnt_ours_is_left_alone(history, file, path, sql, cause):
    history("add", file(result(**at_commit(0))))
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute(sql)
    before = path.read_bytes()
    with pytest.raises(UserError, match=cause):
        history("add", file(result(**at_commit(1))))
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_left_alone(history, file, path):
    path.write_bytes(SAMPLE.read_bytes())
    with pytest.raises(UserError, match="is not a database"):
        history("add", file(result(**at_commit(0))))
    assert path.read_bytes() == SAMPLE.read_bytes()


def test_version_1_opens_whole(history, path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name("history_v1.sql").read_text())
    stored = json.loads(history("export", "--format=results"))["results"]
    original = json.loads(SAMPLE.read_text())["results"]
    for each in original:
        each["commit"] = "sample"
        del each["dirty"]
    assert stored == sorted(original, key=lambda each: each["id"])
    assert "2.04 ms" in history("show", "blazeface/*")
    assert history("add", SAMPLE, "--commit=sample").startswith("Added 0 ")


def test_shards_merge_and_mixed_commits_dont(history, file, tmp_path):
    first, second = result("a", **at_commit(0)), result("b", **at_commit(0))
    shards, merged = [file(second), file(first)], tmp_path / "merged.json"
    history("merge", *shards, shards[0], "--output", merged)
    with pytest.raises(UserError, match=r"000000000000 \(.*0.json\), 000100010001 \(.*2.json\)"):
        history("merge", *shards, file(result("c", **at_commit(1))), "--output", merged)
    assert read_results(merged) == [first, second]


def test_csv_keeps_every_sample_and_names_as_text(history, file):
    name = f'=cmd|"x",\n{MARKUP}'
    history(
        "add", file(result(name, **at_commit(0))), file(without_numbers("failed", **at_commit(1)))
    )
    rows = list(csv.DictReader(io.StringIO(history("export", "--format=csv"), newline="")))
    assert [int(row["value"]) for row in rows[:-1]] == times()
    assert (rows[0]["model"], rows[-1]["status"]) == (f"'{name}", "failed")


def test_other_tools_formats(history, file):
    timed = result(metrics={"latency": [1, 2, 3, 4, 5], "module_size": 7}, **at_commit(1))
    emulated = result("rv", metrics={"kernel_instructions": 9}, **at_commit(1))
    history("add", latest := file(timed, emulated), file(result(**at_commit(0))))
    assert json.loads(history("export", "--format=bencher")) == {
        "kws/x86_64": {
            "latency": {"value": 3, "lower_value": 2, "upper_value": 4},
            "module-size": {"value": 7},
        },
        "rv/x86_64": {"kernel-instructions": {"value": 9}},
    }
    rows = json.loads(history("export", latest, "--format=google-benchmark"))["benchmarks"]
    assert [row["real_time"] for row in rows] == [1, 2, 3, 4, 5, 0]
    assert (rows[-1]["label"], rows[-1]["kernel_instructions"]) == ("not timed", 9)
    assert "rv/" not in history("export", "--format=results", "--commit=00000")
