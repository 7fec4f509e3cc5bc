import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from iree_bench.bazel import events


def attempt(run, number, status):
    log = {"name": "test.log", "uri": f"file:///my%20logs/{run}-{number}/test.log"}
    return {
        "id": {"testResult": {"label": "//:t", "run": run, "attempt": number}},
        "testResult": {"status": status, "testActionOutput": [log]},
    }


EVENTS = [
    {"id": {"started": {}}, "started": {}},
    {"id": {"targetConfigured": {"label": "//:t"}}, "configured": {"targetKind": "some_test rule"}},
    attempt(1, 1, "FAILED"),
    attempt(1, 2, "PASSED"),
    attempt(2, 1, "TIMEOUT"),
]


def stream(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


@given(st.permutations(EVENTS))
def test_each_run_keeps_its_last_attempt(entries):
    target = events.parse(stream(entries)).targets["//:t"]
    assert target.kind == "some_test"
    assert {number: run.status for number, run in target.runs.items()} == {
        1: "PASSED",
        2: "TIMEOUT",
    }
    assert target.runs[1].log == Path("/my logs/1-2/test.log")


@given(st.integers(0, len(stream(EVENTS))))
def test_a_stream_that_was_cut_short_keeps_its_whole_events(length):
    cut = stream(EVENTS)[:length]
    assert events.parse(cut) == events.parse(stream(EVENTS[: cut.count(b"\n")]))
