import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Result, parse_results, write_results
from iree_bench.results.units import format_change, format_value

SAMPLE = Path(__file__).with_name("results_v1.json").read_bytes()
SAMPLES = st.lists(st.integers(0, 2**62) | st.floats(0, 1e18), min_size=1)
RESULTS = st.builds(
    Result,
    id=st.text(),
    model=st.text(),
    platform=st.text(),
    status=st.sampled_from(["ok", "failed", "skipped"]),
    labels=st.dictionaries(st.text(), st.text()),
    metrics=st.dictionaries(st.text(), st.builds(Metric, st.just("ns"), SAMPLES)),
)


@pytest.mark.parametrize("name", ["results_v1.json", "results_v1_every_key.json"])
def test_version_1_opens_whole(tmp_path, name):
    sample = Path(__file__).with_name(name).read_bytes()
    write_results(tmp_path / "again.json", parse_results(sample, name))
    assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(sample)


def test_results_survive_writing(tmp_path):
    @given(st.lists(RESULTS, max_size=3))
    def round_trip(results):
        write_results(tmp_path / "results.json", results)
        assert parse_results((tmp_path / "results.json").read_bytes(), "results") == results

    round_trip()


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (path := tmp_path / "results.json").write_bytes(SAMPLE)
    with pytest.raises(TypeError):
        write_results(path, [object()])
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], SAMPLE)


@given(st.integers(0, len(SAMPLE.rstrip()) - 1))
def test_a_truncated_file_is_named(length):
    with pytest.raises(UserError, match="old.json isn't a result file"):
        parse_results(SAMPLE[:length], "old.json")


def test_a_newer_version_is_refused():
    with pytest.raises(UserError, match="format version 2"):
        parse_results(b'{"format_version": 2, "results": "anything"}', "new.json")


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0, "bytes", "0 B"),
        (1023, "bytes", "1023 B"),
        (2617728, "bytes", "2.50 MiB"),
        (74_512_000, "ns", "74.5 ms"),
        (5e12, "ns", "5000 s"),
        (9009718, "count", "9,009,718"),
    ],
)
def test_units(value, unit, text):
    assert format_value(value, unit) == text


def test_a_small_change_still_shows():
    assert [*map(format_change, [0, 0.0512, -0.00042, 3e-7])] == [
        "0%",
        "+5.1%",
        "-0.04%",
        "+0.00003%",
    ]
