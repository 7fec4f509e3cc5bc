"""bench comment"""

import argparse
import os
import re
import sys
from pathlib import Path

from iree_bench.cli.bazel import Bazel
from iree_bench.cli.github import Comment, GitHub, TransientError
from iree_bench.errors import UserError, shorten
from iree_bench.results.reading import read_text

HELP = "Post a comparison's Markdown to a pull request, or update the comment that is there."

# GitHub counts characters. Bytes are never fewer.
MAX_BYTES = 65_536
_RETRY_SECONDS = (1, 4, 16)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    in_workflow = re.fullmatch(r"refs/pull/(\d+)/\w+", os.environ.get("GITHUB_REF", ""))
    parser.add_argument("file", type=Path, help="From `--format markdown`, or - for stdin.")
    parser.add_argument(
        "--repository",
        default=os.environ.get("GITHUB_REPOSITORY", ""),
        metavar="OWNER/NAME",
        help="Defaults to the workflow's.",
    )
    parser.add_argument(
        "--pull_request",
        type=int,
        default=in_workflow and in_workflow[1],
        metavar="NUMBER",
        help="Defaults to the workflow's.",
    )
    parser.add_argument(
        "--api_url",
        default=os.environ.get("GITHUB_API_URL", "https://api.github.com"),
        help="Defaults to the workflow's, or to GitHub's.",
    )
    parser.add_argument("--key", default="benchmarks", help="Each key has a comment of its own.")


def _marker(key: str) -> str:
    return f"<!-- rules_iree_bench: {key} -->"


def body_for(markdown: str, key: str) -> str:
    """Cut between lines, if it is too long."""
    body = "\n".join([_marker(key), *markdown.splitlines(), ""])
    if len(body.encode()) <= MAX_BYTES:
        return body
    room = MAX_BYTES - 200  # For the ending.
    kept = body.encode()[:room].rpartition(b"\n")[0].decode()
    closing = "\n\n</details>" if kept.count("\n<details>") > kept.count("\n</details>") else ""
    left_out = body.count("\n") - kept.count("\n") - 1
    return f"{kept}{closing}\n\n*{left_out:,} more lines don't fit in a comment.*\n"


def _is_ours(comment: Comment, key: str, login: str | None) -> bool:
    """Anyone can copy the marker, so the author counts too."""
    author = comment.user
    by_us = author is not None and (author.login == login if login else author.type == "Bot")
    return by_us and (comment.body or "").startswith(_marker(key))


def _post_once(github: GitHub, repository: str, number: int, markdown: str, key: str) -> str:
    body, login = body_for(markdown, key), github.login()
    for comment in github.comments(repository, number):
        if _is_ours(comment, key, login):
            return f"Updated {github.update(repository, comment, body).html_url}"
    return f"Posted {github.create(repository, number, body).html_url}"


def post(github: GitHub, repository: str, number: int, markdown: str, key: str) -> str:
    """Each try looks for the comment again, since a post whose answer was lost may have worked."""
    for seconds in _RETRY_SECONDS:
        try:
            return _post_once(github, repository, number, markdown, key)
        except TransientError as error:
            print(f"{error.cause}\nTrying again in {seconds} s.", file=sys.stderr)
            github.sleep(seconds)
    return _post_once(github, repository, number, markdown, key)


def _checked(value: str, pattern: str, what: str, remedy: str) -> str:
    if not re.fullmatch(pattern, value, re.ASCII):
        raise UserError(f"{what} is {shorten(value)!r}.", remedy)
    return value


def main(arguments: argparse.Namespace, _bazel: Bazel) -> int:
    repository = _checked(
        arguments.repository, r"\w[\w-]*/[\w.-]+", "The repository", "Give --repository OWNER/NAME."
    )
    key = _checked(arguments.key, r"[\w.-]{1,100}", "--key", "Use letters, digits and ._-")
    url = _checked(arguments.api_url, r"https?://[\w\[]\S*", "--api_url", "Give an https URL.")
    if not arguments.pull_request:
        raise UserError("No pull request is named.", "Give --pull_request NUMBER.")
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if not re.fullmatch("[!-~]+", token):
        raise UserError("GITHUB_TOKEN holds no token.", "Set it to one that may write comments.")
    markdown = sys.stdin.read() if str(arguments.file) == "-" else read_text(arguments.file)
    if not markdown.strip():
        raise UserError(f"{arguments.file} is empty.", "Write it with `--format markdown`.")
    print(post(GitHub(url, token), repository, arguments.pull_request, markdown, key))
    return 0
