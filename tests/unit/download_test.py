import email.utils
import gzip
import random
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.net import download, retry_after
from iree_bench.sources import archives
from tests.support.server import serving

BODY = random.Random(0).randbytes(10_000)
REFUSALS = [{"status": 503}] * download.ATTEMPTS


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("IREE_BENCH_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "FIRST_PAUSE_SECONDS", 0)
    with serving({"/m": BODY}) as server:
        yield server


def get(server, path="/m"):
    with download.downloaded(server.url + path) as file:
        return file.read_bytes()


def interrupt(server):
    server.faults = [{"cut_after": 3000}, *REFUSALS]
    with pytest.raises(UserError, match=r"503(?s:.*)The 3,000 bytes that arrived are kept"):
        get(server)


@pytest.mark.parametrize("seed", range(10))
def test_any_run_of_faults_gives_the_file_and_no_byte_twice(server, seed):
    rng = random.Random(seed)
    cuts = [rng.randrange(1, 1000) for _ in range(rng.randrange(9))]
    for cut in cuts:
        server.faults += [{"cut_after": cut}, *REFUSALS[: rng.randrange(download.ATTEMPTS)]]
    assert get(server) == BODY
    assert server.requests[-1][1] == (f"bytes={sum(cuts)}-" if cuts else None)


def test_a_later_run_goes_on_from_an_interrupted_one(server):
    interrupt(server)
    assert get(server) == BODY
    assert server.requests[-1][1] == "bytes=3000-"


def test_a_file_that_changed_meanwhile_isnt_spliced(server):
    interrupt(server)
    server.files["/m"] = BODY[::-1]
    assert get(server) == BODY[::-1]


def test_a_server_without_ranges(server):
    server.has_ranges, server.faults = False, [{"cut_after": 3000}]
    assert get(server) == BODY


def test_a_server_that_always_stops_at_one_place_is_given_up(server):
    server.has_ranges, server.faults = False, [{"cut_after": 3000}] * 100
    with pytest.raises(UserError, match="can't be downloaded"):
        get(server)


def test_the_file_is_kept_until_it_has_been_used(server, tmp_path):
    with pytest.raises(KeyboardInterrupt), download.downloaded(server.url + "/m"):
        raise KeyboardInterrupt
    assert get(server) == BODY
    assert server.requests[-1][1] == f"bytes={len(BODY)}-"
    assert not list(tmp_path.rglob("m"))


def test_only_a_transfers_own_compression_is_undone(server):
    packed = gzip.compress(BODY)
    server.files, server.headers = {"/m": packed, "/m.gz": packed}, {"Content-Encoding": "gzip"}
    assert (get(server), get(server, "/m.gz")) == (BODY, packed)


def test_a_missing_file_is_asked_for_once(server):
    with pytest.raises(UserError, match="answered 404"):
        get(server, "/gone")
    assert len(server.requests) == 1


def test_a_server_that_asks_for_a_wait_gets_it(server):
    server.limits = {"/m": 0.5}
    assert get(server) == BODY
    assert len(server.requests) == 2


def test_a_wait_past_the_limit_is_refused_at_once(server):
    server.faults = [{"status": 429, "headers": {"Retry-After": "86400"}}]
    with pytest.raises(UserError, match="asks for a wait of 86400 s"):
        get(server)


def test_retry_after_may_be_a_date():
    date = email.utils.formatdate(time.time() + 3600, usegmt=True)
    assert retry_after.seconds_to_wait({"Retry-After": date}.get) == pytest.approx(3600, abs=60)


@given(st.text())
def test_no_retry_after_gives_a_negative_wait(text):
    assert (retry_after.seconds_to_wait(lambda _: text) or 0) >= 0


@pytest.mark.parametrize(
    ("header", "seconds"),
    [('"api";r=0;t=55', 56), ('"a"; r=9; t=1, "b"; r=0; t=2', 3), ('"api";r=10;t=55', None)],
)
def test_a_rate_limit_is_a_wait_once_it_is_used_up(header, seconds):
    assert retry_after.seconds_to_wait({"RateLimit": header}.get) == seconds


def test_the_limit_on_size(server, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 100)
    with pytest.raises(UserError, match="is larger than"):
        get(server)


def test_a_bad_url(server):
    with pytest.raises(UserError, match="is no URL"), download.downloaded("http://"):
        pass


@pytest.mark.parametrize(
    ("path", "name"),
    [("/a/My%20Net.onnx?x=1", "My_Net.onnx"), ("/", "model"), ("/%2e%2e", "_"), ("/a%2Fb", "b")],
)
def test_a_url_names_only_a_plain_file(path, name):
    assert download.file_name("http://127.0.0.1" + path) == name
