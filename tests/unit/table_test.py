import io
import os
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import msgspec
import pytest

from iree_bench.cli import table
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Peer, parse_results


@pytest.fixture
def verified():
    results = parse_results(Path(__file__).with_name("results_v1.json").read_bytes(), "sample")
    return next(result for result in results if result.status == "ok")


def shown(*results):
    with mock.patch.dict(os.environ, COLUMNS="40"), redirect_stdout(io.StringIO()) as text:
        table.show(results)
    return text.getvalue()


def test_a_narrow_terminal_cuts_no_number(verified):
    verified.metrics["latency"] = Metric("ns", [1e6, 1.8e6, 2e6, 2.2e6, 9e6])
    row = shown(verified).splitlines()[2].split()
    assert row[:7] == ["blazeface", "x86_64", "sync", "verified", "2.00", "ms", "±10%"]


def test_the_ratio_to_a_peer_is_that_of_each_pair(verified):
    assert "peer" not in shown(verified).lower()
    alone = msgspec.structs.replace(verified, id="alone")
    verified.metrics["latency"] = Metric("ns", [2e6, 6e6, 3e6])
    verified.peer = Peer("LiteRT", Metric("ns", [1e6, 3e6, 3e6]), verified.check)
    rows = [line.split() for line in shown(verified, alone).splitlines()]
    assert rows[2][-5:] == ["LiteRT", "3.00", "ms", "±17%", "2.00x"]
    assert rows[3][-3:] == ["-"] * 3


def test_markup_stays_text(verified):
    verified.model, verified.status, verified.reason = "[bold]a[/x]", "failed", ":smile: [red]"
    assert "[bold]a[/x]" in shown(verified)
    assert ":smile: [red]" in shown(verified)


def test_benchmarks_skipped_for_one_reason_are_listed_together(verified):
    skipped = [
        msgspec.structs.replace(verified, id=name, target=name, status="skipped", reason="No GPU.")
        for name in ("//:a", "//:b")
    ]
    text = shown(verified, *skipped)
    assert "skipped: //:a\nskipped: //:b\n  No GPU.\n" in text
    assert text.endswith("2 skipped, 1 verified\n")


def test_two_benchmarks_with_one_id_are_pointed_out(verified):
    assert "share the id" not in shown(verified, verified)
    assert "share the id" in shown(
        verified, msgspec.structs.replace(verified, target="//:duplicate")
    )
