"""The files of a transformers or timm model: which are read, and what its configuration says."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from iree_bench.base import files
from iree_bench.base.errors import UserError, shorten
from iree_bench.sources import sniffing
from iree_bench.tables.formats import HUB_CONFIG

PREPROCESSOR = "preprocessor_config.json"
WEIGHTS = "model.safetensors"
INDEX = f"{WEIGHTS}.index.json"
NO_PICKLES = (
    "Other kinds of weights can run code as they load, so they aren't read. Save the model with"
    " save_pretrained, and give that folder as src."
)


def read_object(path: Path) -> dict[str, Any]:
    sniffing.refuse_unusable(path, path.name, "JSON")
    try:
        # Not msgspec, since transformers writes Infinity and NaN.
        found = json.loads(files.read_text(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path.name} isn't JSON: {shorten(error)}.", "Correct it.") from error
    if not isinstance(found, dict):
        raise UserError(f"{path.name} holds no JSON object.", "Give the model's own file.")
    return found


def is_timm(config: dict[str, Any]) -> bool:
    return "architecture" in config and "model_type" not in config


def refuse_unsupported(config: dict[str, Any]) -> None:
    if not (is_timm(config) or isinstance(config.get("model_type"), str)):
        raise UserError(
            f"{HUB_CONFIG} is that of neither a transformers nor a timm model.",
            "If the model has an ONNX or TFLite file, use that.",
        )
    if config.get("quantization_config"):
        raise UserError(
            "The model's weights are quantized by another library, and can't be read.",
            'Use the model that it was made from, with weights = "int8".',
        )


def shards_in(index: Path) -> list[str]:
    names = read_object(index).get("weight_map")
    if not isinstance(names, dict) or not all(
        isinstance(each, str) and each.endswith(".safetensors") and "/" not in each
        for each in names.values()
    ):
        raise UserError(f"{INDEX} names something other than safetensors beside it.", NO_PICKLES)
    return sorted({*names.values()})


def used(given: Sequence[Path]) -> list[Path]:
    """Those of the files that make the model. The first is its configuration."""
    config, *others = given
    # A folder may hold other checkpoints further down, so the nearest of each name counts.
    by_name = {each.name: each for each in sorted(others, key=lambda x: x.parent == config.parent)}
    is_sharded = INDEX in by_name and WEIGHTS not in by_name
    weights = [INDEX, *shards_in(by_name[INDEX])] if is_sharded else [WEIGHTS]
    for name in weights:
        if name not in by_name:
            raise UserError(f"The model has no {name}.", f"Add it to data. {NO_PICKLES}")
        sniffing.refuse_unusable(by_name[name], name, "the model's weights")
    return [config, *(by_name[name] for name in [*weights, PREPROCESSOR] if name in by_name)]


def lay_out(given: Sequence[Path], folder: Path) -> dict[str, Any]:
    """Puts in `folder` only what may be read. Returns the configuration."""
    refuse_unsupported(config := read_object(given[0]))
    # These would have transformers read another file of weights, or fetch a kernel.
    chosen = ("transformers_weights", "attn_implementation", "_attn_implementation")
    config = {key: value for key, value in config.items() if key not in chosen}
    folder.mkdir()
    (folder / HUB_CONFIG).write_text(json.dumps(config))
    for file in used(given)[1:]:
        (folder / file.name).symlink_to(file.absolute())
    return config
