"""Downloads the files of a transformers or timm model that its importer reads."""

from pathlib import Path

from iree_bench.base.errors import UserError, listing
from iree_bench.net import hub
from iree_bench.sources import hub_folder
from iree_bench.tables.formats import HUB_CONFIG, HUB_FILE_SUFFIXES


def _refuse_lack(model: hub.HubPath, paths: list[str], what: str, remedy: str) -> UserError:
    if others := [path for path in paths if path.lower().endswith(HUB_FILE_SUFFIXES)]:
        remedy = f"Add one of its other files, as hf://{model.repo}/PATH: {listing(others)}."
    return UserError(f"{model.repo} has no {what}.", remedy)


def download(model: hub.HubPath) -> tuple[hub.HubPath, dict[str, Path]]:
    """The model at its commit, and its files by their paths there. The configuration is first."""
    model, paths = hub.list_files(model)
    if HUB_CONFIG not in paths:
        raise _refuse_lack(model, paths, HUB_CONFIG, "Name a transformers or timm model.")
    if not {hub_folder.WEIGHTS, hub_folder.INDEX} & {*paths}:
        raise _refuse_lack(model, paths, hub_folder.WEIGHTS, hub_folder.NO_PICKLES)
    found: dict[str, Path] = {}

    def get(path: str) -> Path:
        _, found[path] = hub.download(model._replace(path=path))
        return found[path]

    hub_folder.refuse_unsupported(hub_folder.read_object(get(HUB_CONFIG)))
    is_whole = hub_folder.WEIGHTS in paths
    weights = [hub_folder.WEIGHTS] if is_whole else hub_folder.shards_in(get(hub_folder.INDEX))
    for path in [*weights, *({hub_folder.PREPROCESSOR} & {*paths})]:
        get(path)
    return model, found
