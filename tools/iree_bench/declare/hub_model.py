"""Finds a model on Hugging Face by its name, and downloads the files that its importer reads."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.net import download
from iree_bench.net.hub import HubFile, HubModel
from iree_bench.sources import hub_folder
from iree_bench.tables.formats import FORMATS, HUB_CONFIG

_TOKEN = "set HF_TOKEN to a token that may read it"
_SUFFIXES = (*FORMATS["onnx"].suffixes, *FORMATS["tflite"].suffixes)


class _File(msgspec.Struct):
    rfilename: str


class _Answer(msgspec.Struct):
    sha: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{40}$")]
    siblings: list[_File]
    gated: bool | str = False


class Pinned(NamedTuple):
    """A model at one commit."""

    repo: str
    revision: str
    paths: list[str]  # Of all that the repository holds.
    is_gated: bool

    def url(self, path: str) -> str:
        return HubFile(self.repo, self.revision, path).url


def pin(model: HubModel) -> Pinned:
    name = model.repo if model.revision == "main" else f"{model.repo} at {shorten(model.revision)}"
    try:
        with download.downloaded(model.api_url, quietly=True) as path:
            text = path.read_bytes()
        answer = msgspec.json.decode(text, type=_Answer)
    except download.RefusedError as error:
        # To a stranger, the hub says the same of a private model as of an absent one.
        raise UserError(
            f"Hugging Face has no model {name} that you may see. {error.cause}",
            f"Check the name. If the model is private, {_TOKEN}.",
        ) from error
    except msgspec.DecodeError as error:
        raise UserError(
            f"{model.api_url} doesn't describe a model: {shorten(error)}.",
            "Check HF_ENDPOINT, and any proxy.",
        ) from error
    paths = [each.rfilename for each in answer.siblings]
    return Pinned(model.repo, answer.sha, paths, bool(answer.gated))


def _refuse_lack(model: Pinned, what: str, remedy: str) -> UserError:
    if others := [path for path in model.paths if path.lower().endswith(_SUFFIXES)]:
        remedy = f"Add one of its other files, as hf://{model.repo}/PATH: {listing(others)}."
    return UserError(f"{model.repo} has no {what}.", remedy)


@contextlib.contextmanager
def downloaded(model: Pinned) -> Iterator[dict[str, Path]]:
    """By their paths in the repository, with the configuration first."""
    if HUB_CONFIG not in model.paths:
        raise _refuse_lack(model, HUB_CONFIG, "Name a transformers or timm model.")
    if not {hub_folder.WEIGHTS, hub_folder.INDEX} & {*model.paths}:
        raise _refuse_lack(model, hub_folder.WEIGHTS, hub_folder.NO_PICKLES)
    with contextlib.ExitStack() as stack:
        found: dict[str, Path] = {}

        def get(path: str) -> Path:
            try:
                found[path] = stack.enter_context(download.downloaded(model.url(path)))
            except download.RefusedError as error:
                if not model.is_gated:
                    raise
                raise UserError(
                    f"{model.repo} is gated. {error.cause}",
                    f"Accept its terms on its page, and {_TOKEN}.",
                ) from error
            return found[path]

        hub_folder.refuse_unsupported(hub_folder.read_object(get(HUB_CONFIG)))
        is_whole = hub_folder.WEIGHTS in model.paths
        weights = [hub_folder.WEIGHTS] if is_whole else hub_folder.shards_in(get(hub_folder.INDEX))
        for path in [*weights, *({hub_folder.PREPROCESSOR} & {*model.paths})]:
            get(path)
        yield found
