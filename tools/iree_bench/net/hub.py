"""Hugging Face, through its own client, which finds the user's token, mirror and cache."""

import contextlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Annotated, NamedTuple
from urllib.parse import quote

import httpx2
import huggingface_hub
import msgspec
from huggingface_hub import constants, errors, utils

from iree_bench.base.errors import UserError, shorten

_LOG_IN = "run `hf auth login`, or set HF_TOKEN to a token that may read it"

# The client would tell the hub what program runs it, and would log each address, signed ones too.
constants.HF_HUB_DISABLE_TELEMETRY = True
logging.getLogger(httpx2.__name__).setLevel(logging.WARNING)


class HubPath(NamedTuple):
    """A repository, or one file in it."""

    repo: str  # As in a URL, where that of a data set begins with datasets/.
    revision: str = "main"
    path: str = ""


class _File(msgspec.Struct):
    rfilename: str


class _Listing(msgspec.Struct):
    sha: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{40}$")]
    siblings: list[_File]


def _endpoint() -> str:
    """The client itself would take an empty variable, as CI often sets, for an address."""
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def parse(source: str) -> HubPath | None:
    """What hf://OWNER/NAME[@REVISION][/PATH], or the address of a page on the hub, names."""
    scheme, separator, rest = source.partition("://")
    with contextlib.suppress(ValueError):
        uri = utils.parse_hf_uri(scheme.lower() + separator + rest, _endpoint())
        if uri.type in constants.REPO_TYPES:
            prefix = constants.REPO_TYPES_URL_PREFIXES.get(uri.type, "")
            return HubPath(prefix + uri.id, uri.revision or "main", uri.path_in_repo)
    if separator and scheme.lower() == "hf":
        raise UserError(
            f"{shorten(source)} names no model.",
            "Write hf://OWNER/NAME, such as hf://distilbert/distilgpt2.",
        )
    return None


@contextlib.contextmanager
def _explaining(wanted: HubPath) -> Iterator[None]:
    repo, revision, path = map(shorten, wanted)
    try:
        yield
    except errors.GatedRepoError as error:
        raise UserError(
            f"{repo} is gated.", f"Accept its terms on its page, and {_LOG_IN}."
        ) from error
    except (OSError, ValueError, httpx2.HTTPError, errors.EntryNotFoundError) as error:
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
        status = cause.response.status_code if isinstance(cause, errors.HfHubHTTPError) else None
        # To a stranger, the hub says the same of a private model as of an absent one.
        if status in (401, 403, 404):
            what = f"file {path} in {repo}" if path else f"model {repo}"
            at = "" if revision == "main" else f" at {revision}"
            raise UserError(
                f"Hugging Face has no {what}{at} that you may see.",
                f"Check the name. If the model is private, {_LOG_IN}.",
            ) from error
        raise UserError(
            f"{repo} can't be downloaded from {_endpoint()}: {shorten(cause or error)}.",
            "Check the network, HF_ENDPOINT and the room in HF_HOME, and run this again.",
        ) from error


def list_files(model: HubPath) -> tuple[HubPath, list[str]]:
    """The model at its commit, and the paths of all its files."""
    revision = "" if model.revision == "main" else f"/revision/{quote(model.revision, safe='')}"
    url = f"{_endpoint()}/api/models/{model.repo}{revision}"
    with _explaining(model):
        # Not model_info, which gives up when the hub asks for a wait.
        headers = utils.build_hf_headers()
        response = utils.http_backoff(
            "GET", url, headers=headers, retry_on_exceptions=(), timeout=60
        )
        utils.hf_raise_for_status(response)
        listing = msgspec.json.decode(response.content, type=_Listing)
    return model._replace(revision=listing.sha), [each.rfilename for each in listing.siblings]


def download(file: HubPath) -> tuple[HubPath, Path]:
    """The file at its commit, and its place in the client's cache."""
    with _explaining(file):
        uri = utils.parse_hf_uri(f"hf://{file.repo}")
        path = Path(
            huggingface_hub.hf_hub_download(
                uri.id, file.path, repo_type=uri.type, revision=file.revision, endpoint=_endpoint()
            )
        )
    if path.is_dir():  # The cache has it from an earlier download.
        raise UserError(f"{shorten(file.path)} is a folder.", "Name the model's file in it.")
    # The cache has a folder for each commit.
    commit = path.parents[len(PurePosixPath(file.path).parts) - 1].name
    return file._replace(revision=commit), path
