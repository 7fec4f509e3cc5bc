"""Post a comparison's Markdown to a pull request, or update the comment that is there."""

import argparse
import os
import re
import sys
from pathlib import Path

from iree_bench.base.errors import UserError, shorten
from iree_bench.base.files import read_text
from iree_bench.bazel.client import Bazel
from iree_bench.net.comments import post
from iree_bench.net.github import GitHub


def add_arguments(parser: argparse.ArgumentParser) -> None:
    in_workflow = re.fullmatch(r"refs/pull/(\d+)/\w+", os.environ.get("GITHUB_REF", ""))
    parser.add_argument("file", type=Path, help="What `--format markdown` wrote, or - for stdin.")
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
    parser.add_argument(
        "--key", default="benchmarks", help="A name for the comment. Each name has its own comment."
    )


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
