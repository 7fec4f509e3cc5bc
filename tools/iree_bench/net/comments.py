"""Keeps one comment on a pull request up to date."""

from iree_bench.base.errors import say
from iree_bench.net.github import Comment, GitHub, TransientError

# GitHub counts characters. Bytes are never fewer.
MAX_BYTES = 65_536
_RETRY_SECONDS = (1, 4, 16)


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
            say(f"{error.cause}\nTrying again in {seconds} s.")
            github.sleep(seconds)
    return _post_once(github, repository, number, markdown, key)
