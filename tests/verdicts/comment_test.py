import os
import time

import pytest

from iree_bench.base.errors import UserError
from iree_bench.net import comments
from iree_bench.net.github import GitHub
from tests.support.results import bench
from tests.verdicts.github import TOKEN, serving

STRANGER = {"login": "stranger", "type": "User"}


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def waits():
    return []


@pytest.fixture
def post(server, waits):
    def run(text="Hello", key="benchmarks", token=TOKEN, number=7):
        return comments.post(GitHub(server.url, token, waits.append), "o/r", number, text, key)

    return run


def last_lines(server):
    return [each["body"].split("\n")[-2] for each in server.comments]


def test_in_a_workflow_it_needs_only_the_file(server, tmp_path):
    (file := tmp_path / "a b.md").write_bytes("Première\r\n".encode("utf-8-sig"))
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login a password b")
    workflow = os.environ | {
        "GITHUB_API_URL": server.url,
        "GITHUB_REF": "refs/pull/7/merge",
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_TOKEN": TOKEN,
        "NETRC": str(netrc),
    }
    assert bench("comment", file, env=workflow).stdout == "Posted url\n"
    assert last_lines(server) == ["Première"]
    assert bench("comment", "-", env=workflow, input="Second").stdout == "Updated url\n"
    assert (
        "holds no token"
        in bench("comment", file, env=workflow | {"GITHUB_TOKEN": ""}, status=2).stderr
    )
    assert "is empty" in bench("comment", "-", env=workflow, input="", status=2).stderr
    assert last_lines(server) == ["Second"]


@pytest.mark.parametrize("user", [None, {"login": "me", "type": "User"}])
def test_it_finds_its_own_comment_on_any_page(server, post, user):
    server.user = user or server.user
    for author in [STRANGER, None] * 125:
        server.add(comments.body_for("Copied", "benchmarks"), author)
    post("First")
    post("Other", key="other")
    post("Second")
    assert last_lines(server) == ["Copied"] * 250 + ["Second", "Other"]


def test_a_long_report_is_cut_between_lines(server, post):
    rows = [f"| größe {n} |" for n in range(20_000)]
    post("\n".join(["## Title", "<details><summary>A</summary>", *rows, "</details>"]))
    lines = server.comments[0]["body"].splitlines()
    assert 65_000 < len(server.comments[0]["body"].encode()) <= 65_536
    kept = lines[3:-4]
    assert kept == rows[: len(kept)]
    assert lines[-3:] == [
        "</details>",
        "",
        f"*{20_001 - len(kept):,} more lines don't fit in a comment.*",
    ]


def test_it_waits_as_long_as_a_rate_limit_says(server, post, waits):
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 200)}
    server.faults = {
        "GET": [(403, spent, {})],
        "POST": [(429, {"Retry-After": "7"}, {}), (403, {}, {"message": "A secondary rate limit"})],
    }
    post()
    assert 100 < waits[0] <= 201
    assert (waits[1:], last_lines(server)) == ([7, 60], ["Hello"])


def test_it_doesnt_wait_for_an_hour(server, post, waits):
    server.faults = {"GET": [(429, {"Retry-After": "3600"}, {})]}
    with pytest.raises(UserError, match="rate limit lasts 3600 s more"):
        post()
    assert not waits


def test_a_post_whose_answer_is_lost_isnt_repeated(server, post):
    server.faults = {"POST": [(502, {}, {})]}
    post()
    assert last_lines(server) == ["Hello"]


def test_the_token_goes_to_no_other_server(server, post):
    for _ in range(101):
        server.add("Hello", STRANGER)
    with serving() as other:
        server.next_url = other.url
        with pytest.raises(UserError, match="where the token mustn't go"):
            post()


def test_refusals_give_their_remedy(server, post):
    with pytest.raises(UserError, match="401.*\nCheck GITHUB_TOKEN"):
        post(token="wrong")
    with pytest.raises(UserError, match="404.*\nCheck the repository"):
        post(number=8)
    server.faults = {"POST": [(403, {}, {"message": "Resource not accessible"})]}
    with pytest.raises(UserError, match="pull-requests: write"):
        post()
