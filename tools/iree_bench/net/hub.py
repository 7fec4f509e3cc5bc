"""Hugging Face, or the mirror that $HF_ENDPOINT names. sources.bzl does the same for a build."""

import os
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from iree_bench.base.errors import UserError, shorten

_PUBLIC = "https://huggingface.co"
# The site's own links don't quote the slashes of these two kinds of revision.
_FILE = (
    r"/(?P<repo>(?:(?:datasets|spaces)/)?[^/?#]+(?:/[^/?#]+)?)/(?:resolve|blob)"
    r"/(?P<revision>(?:refs/(?:pr|convert)/)?[^/?#]+)/(?P<path>[^?#]+)"
)
_NAME = r"(?P<repo>[\w.-]+/[\w.-]+)"
_SCHEME = "hf://"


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


class HubModel(NamedTuple):
    repo: str
    revision: str = "main"
    path: str = ""  # Of one file, if only that is wanted.

    @property
    def api_url(self) -> str:
        revision = "" if self.revision == "main" else f"/revision/{quote(self.revision, safe='')}"
        return f"{_endpoint()}/api/models/{self.repo}{revision}"


def model_at(source: str) -> HubModel | None:
    """The model that hf://OWNER/NAME[@REVISION][/PATH] names, or whose page this is."""
    if source.lower().startswith(_SCHEME):
        pattern = rf"(?i:{_SCHEME}){_NAME}(?:@(?P<revision>(?:refs/pr/)?[^/]+))?(?:/(?P<path>.*))?"
        if not (found := re.fullmatch(pattern, source, re.ASCII)):
            raise UserError(
                f"{shorten(source)} names no model.",
                "Write hf://OWNER/NAME, such as hf://distilbert/distilgpt2.",
            )
    else:
        page = rf"{re.escape(_PUBLIC)}/{_NAME}(?:/tree/(?P<revision>[^/?#]+))?/?(?:[?#].*)?"
        found = re.fullmatch(page, source, re.ASCII)
    return HubModel(**{k: v for k, v in found.groupdict().items() if v}) if found else None


def is_hub(url: str) -> bool:
    return bool(file_at(url)) or url.startswith(f"{_endpoint()}/api/models/")


def file_at(url: str) -> HubFile | None:
    """The file, if the URL is that of a file on the hub or of its page."""
    found = re.match(f"(?:{re.escape(_endpoint())}|{re.escape(_PUBLIC)}){_FILE}", url)
    return HubFile(*map(unquote, found.groups())) if found else None


def token_for(url: str) -> str | None:
    """$HF_TOKEN, if the URL is that of a file or a model at the endpoint."""
    token = os.environ.get("HF_TOKEN", "").strip()
    if not (token and url.startswith(f"{_endpoint()}/") and is_hub(url)):
        return None
    if not re.fullmatch("[!-~]+", token):  # The HTTP library's own complaint would quote it.
        raise UserError("HF_TOKEN holds no token.", "Set it to a token alone, or unset it.")
    return token
