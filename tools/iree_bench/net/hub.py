"""Hugging Face, or the mirror that $HF_ENDPOINT names. sources.bzl does the same for a build."""

import os
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from iree_bench.base.errors import UserError

_PUBLIC = "https://huggingface.co"
# The site's own links don't quote the slashes of these two kinds of revision.
_FILE = (
    r"/(?P<repo>(?:(?:datasets|spaces)/)?[^/?#]+(?:/[^/?#]+)?)/(?:resolve|blob)"
    r"/(?P<revision>(?:refs/(?:pr|convert)/)?[^/?#]+)/(?P<path>[^?#]+)"
)


def _endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or _PUBLIC).rstrip("/")


class HubFile(NamedTuple):
    repo: str
    revision: str
    path: str

    @property
    def url(self) -> str:
        revision = quote(self.revision, safe="")
        return f"{_endpoint()}/{quote(self.repo)}/resolve/{revision}/{quote(self.path)}"


def file_at(url: str) -> HubFile | None:
    """The file, if the URL is that of a file on the hub or of its page."""
    found = re.match(f"(?:{re.escape(_endpoint())}|{re.escape(_PUBLIC)}){_FILE}", url)
    return HubFile(*map(unquote, found.groups())) if found else None


def token_for(url: str) -> str | None:
    """$HF_TOKEN, if the URL is that of a file at the endpoint."""
    token = os.environ.get("HF_TOKEN", "").strip()
    if not (token and url.startswith(f"{_endpoint()}/") and file_at(url)):
        return None
    if not re.fullmatch("[!-~]+", token):  # The HTTP library's own complaint would quote it.
        raise UserError("HF_TOKEN holds no token.", "Set it to a token alone, or unset it.")
    return token
