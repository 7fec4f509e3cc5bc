"""Keras's own networks, with their published weights or with seeded ones."""

import json
import math
import re
import zipfile
from pathlib import Path
from typing import Any

from architectures.layers import RECTIFIER_GAIN
from architectures.weights import seeded
from iree_bench.formats.xla.tensorflow.setup import keras

_NEAR_ONE = ("gamma", "moving_variance")


def build(name: str, published_weights: Path | None) -> Any:
    model = getattr(keras.applications, name)(weights=None)
    if published_weights:
        model.load_weights(published_weights)
        return model
    # With Keras's initial weights, MobileNet's logits are about 1e-19.
    for layer in model.layers:
        for weight in layer.weights:
            mean, std = float(weight.name in _NEAR_ONE), 0.02
            if weight.name == "kernel":
                is_depthwise = isinstance(layer, keras.layers.DepthwiseConv2D)
                std = RECTIFIER_GAIN / math.prod(weight.shape[: -1 - is_depthwise]) ** 0.5
            weight.assign(seeded(weight.path, weight.shape, mean, std))
    return model


def save(model: Any, path: Path, scratch: Path) -> None:
    """As .keras, without the date and the objects' addresses that Keras puts in it."""
    model.save(dated := scratch / "dated.keras")
    with zipfile.ZipFile(dated) as original, zipfile.ZipFile(path, "w") as archive:
        contents = {name: original.read(name) for name in original.namelist()}
        contents["metadata.json"] = json.dumps({"keras_version": keras.version()}).encode()
        contents["config.json"] = re.sub(
            rb', "shared_object_id": \d+', b"", contents["config.json"]
        )
        for name, data in contents.items():
            archive.writestr(zipfile.ZipInfo(name), data)
