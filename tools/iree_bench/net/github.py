"""GitHub's REST API, as far as comments need it."""

import time
import urllib.parse
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import TypeVar

import msgspec
import requests

from iree_bench.base.errors import UserError, say, shorten

MAX_WAIT_SECONDS = 600
_SECONDARY_WAIT_SECONDS = 60  # What GitHub asks for when it names no time.
_TIMEOUT_SECONDS = 30
_MAX_PAGES = 1000
_REMEDIES = {
    HTTPStatus.UNAUTHORIZED: "Check GITHUB_TOKEN.",
    HTTPStatus.FORBIDDEN: "The token needs `pull-requests: write`, which a fork's workflow lacks.",
    HTTPStatus.NOT_FOUND: "Check the repository, the number, and that the token may see them.",
}

T = TypeVar("T")


class TransientError(UserError):
    """The request may or may not have taken effect."""


class User(msgspec.Struct):
    login: str
    type: str = "User"


class Comment(msgspec.Struct):
    id: int
    html_url: str = ""
    body: str | None = None
    user: User | None = None  # None for a deleted account.


def _seconds_to_wait(response: requests.Response) -> float | None:
    """How long to wait, or None if the request wasn't over a rate limit."""
    if response.status_code not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    if (after := response.headers.get("retry-after", "")).isdecimal():
        return max(int(after), 1)
    reset = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    is_limit = response.status_code != HTTPStatus.FORBIDDEN or "rate limit" in response.text.lower()
    return _SECONDARY_WAIT_SECONDS if is_limit else None


def _decoded(response: requests.Response, type_: type[T]) -> T:
    what = f"{response.request.method} {response.url}"
    if not response.ok:
        cause = f"{what} gave {response.status_code}: {shorten(response.text)}"
        if response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise TransientError(cause, "Try again later.")
        remedies = {int(status): remedy for status, remedy in _REMEDIES.items()}
        raise UserError(cause, remedies.get(response.status_code, "Check the arguments."))
    try:
        return msgspec.json.decode(response.content, type=type_)
    except msgspec.DecodeError as error:
        raise UserError(
            f"{what} gave no answer of GitHub's: {error}.", "Check --api_url."
        ) from error


class GitHub:
    def __init__(self, url: str, token: str, sleep: Callable[[float], None] = time.sleep) -> None:
        self.sleep = sleep
        self._url, self._token = url.rstrip("/"), token
        self._waited = 0.0
        self._session = requests.Session()
        # As a header, it would lose to .netrc.
        self._session.auth = self._authorize
        self._session.headers["Accept"] = "application/vnd.github+json"
        self._session.headers["X-GitHub-Api-Version"] = "2022-11-28"

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _send(self, method: str, url: str, body: str | None = None) -> requests.Response:
        payload = None if body is None else {"body": body}
        while True:
            try:
                response = self._session.request(
                    method, url, json=payload, timeout=_TIMEOUT_SECONDS
                )
            except requests.RequestException as error:
                cause = f"{method} {url} failed: {shorten(error)}"
                raise TransientError(cause, "Check --api_url and the network.") from error
            if (seconds := _seconds_to_wait(response)) is None:
                return response
            self._waited += seconds
            if self._waited > MAX_WAIT_SECONDS:
                raise UserError(
                    f"GitHub's rate limit lasts {seconds:.0f} s more, past the {MAX_WAIT_SECONDS} s"
                    " that this waits in all.",
                    "Run it again later.",
                )
            say(f"Waiting {seconds:.0f} s for GitHub's rate limit.")
            self.sleep(seconds)

    def login(self) -> str | None:
        """The token's user, or None for a workflow's or an app's token, which may not ask."""
        response = self._send("GET", f"{self._url}/user")
        return (
            None if response.status_code == HTTPStatus.FORBIDDEN else _decoded(response, User).login
        )

    def comments(self, repository: str, number: int) -> Iterator[Comment]:
        url = f"{self._url}/repos/{repository}/issues/{number}/comments?per_page=100"
        for _ in range(_MAX_PAGES):
            response = self._send("GET", url)
            yield from _decoded(response, list[Comment])
            if "next" not in response.links:
                return
            url = response.links["next"]["url"]
            if urllib.parse.urlsplit(url)[:2] != urllib.parse.urlsplit(self._url)[:2]:
                raise UserError(
                    f"The next page is at {shorten(url)}, where the token mustn't go.",
                    "Give --api_url as the server itself spells it.",
                )
        raise UserError(f"The comments run past {_MAX_PAGES} pages.", "Check --api_url.")

    def create(self, repository: str, number: int, body: str) -> Comment:
        url = f"{self._url}/repos/{repository}/issues/{number}/comments"
        return _decoded(self._send("POST", url, body), Comment)

    def update(self, repository: str, comment: Comment, body: str) -> Comment:
        url = f"{self._url}/repos/{repository}/issues/comments/{comment.id}"
        return _decoded(self._send("PATCH", url, body), Comment)
