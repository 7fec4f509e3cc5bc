"""Each rebuilt model has the published architecture's signature and size."""

import json
import math
from pathlib import Path

import pytest

from architectures.networks import Network
from iree_bench.base.signature import TensorType
from iree_bench.formats.xla.tensorflow.setup import keras, tf

ENTRIES = json.loads(Path("tests/catalog/entries.json").read_text())
IMAGE, BERT_384 = "{n}x224x224x3", " ".join(["{n}x384"] * 3)

# The inputs' and outputs' shapes, and the trainable parameters. The counts are those of Keras's,
# timm's and Hugging Face's models, with a 1,001st class where TensorFlow's files have one.
PUBLISHED = {
    "bert_large": ("{n}x384 {n}x384", "{n}x384x1024 {n}x1024", 335_141_888),
    "bert_large_squad": (BERT_384, "1x384 1x384", 334_094_338),
    "bert_masked_lm": ("1x512 1x512", "1x512x30522", 109_514_298),
    "efficientnet_lite0": (IMAGE, "1x1000", 4_652_008),
    "efficientnet_v2_s": ("1x384x384x3", "1x1000", 21_458_488),
    "gpt2_next_token": ("1x1 12x2x1x12x4x64", "1x50257 12x2x1x12x5x64", 124_439_808),
    "gpt2_prompt": ("1x4 1x4", "1x50257 12x2x1x12x4x64", 124_439_808),
    "minilm_l12": ("1x128 1x128 1x128", "1x128x384 1x384", 33_360_000),
    "mobilebert": (BERT_384, "1x384 1x384", 24_582_914),
    "mobilenet_v1": (IMAGE, "1x1001", 4_231_976 + 1025),
    "mobilenet_v2": (IMAGE, "1x1001", 3_504_872 + 1281),
    "resnet50": (IMAGE, "1x1000", 25_557_032),
    "resnet50_channels_first": ("{n}x3x224x224", "{n}x1000", 25_557_032),
    "squeezenet": (IMAGE, "1x1001", 1_248_424 + 513),
    "t5_large": ("{n}x512 {n}x512", "{n}x512x1024", 737_668_096),
    # No count is published. This is that of the layout which docs/catalog.md assumes.
    "mobile_ssd": ("1x320x320x3", "1x2034x4 1x2034x91", 6_066_431),
}
# These counts are of the convolutions' kernels alone, in MLPerf Tiny's, tflite-micro's and Coral's
# files, whose batch norms are folded. Coral's PoseNet lacks the segments' head.
PUBLISHED_KERNELS = {
    "deeplab_v3": ("1x257x257x3", "1x257x257x21", 679_680),
    "ds_cnn": ("1x49x10x1", "1x12", 22_016),
    "person_detect": ("1x96x96x1", "1x2", 207_968),
    "posenet": ("1x353x257x3", "1x23x17x17 1x23x17x34 1x23x17x64 1x23x17x1", 1_251_024 + 384),
}
KERAS = {"MobileNet": 4_253_864, "VGG16": 138_357_544}


class Shapes(dict):
    """Stands in for Weights, and makes no values."""

    def get(self, name, shape, **_):
        self[name] = shape
        return tf.zeros(shape)


def shapes(tensors):
    return " ".join("x".join(map(str, tensor.shape)) for tensor in tensors)


def ends_of_families():
    """A batch family's sizes differ only in a number, so two of each are traced."""
    families = {}
    for entry in ENTRIES:
        if entry["encoding"] not in ("keras", "pytorch"):
            families.setdefault(
                entry["name"].partition("_batch")[0] + entry["encoding"], []
            ).append(entry)
    return {each["name"]: each for all_ in families.values() for each in (all_[0], all_[-1])}


@pytest.mark.parametrize("name", ends_of_families())
def test_network(name):
    entry, weights = ends_of_families()[name], Shapes()
    architecture, batch = entry["architecture"], name.partition("_batch")[2] or 1
    network = Network.named(architecture, [*map(TensorType.parse, entry["inputs"])])
    function = tf.function(lambda *x: network.build(weights, *x), network.specs, autograph=False)
    outputs = function.get_concrete_function().structured_outputs

    inputs_wanted, outputs_wanted, count = (PUBLISHED | PUBLISHED_KERNELS)[architecture]
    assert shapes(network.specs) == inputs_wanted.format(n=batch)
    assert shapes(outputs) == outputs_wanted.format(n=batch)
    counted = [shape for key, shape in weights.items() if ".running_" not in key]
    if architecture in PUBLISHED_KERNELS:
        counted = [shape for shape in counted if len(shape) == 4]
    assert sum(map(math.prod, counted)) == count


@pytest.mark.parametrize(
    "entry", [each for each in ENTRIES if each["encoding"] == "keras"], ids=lambda e: e["name"]
)
def test_keras_application(entry):
    model = getattr(keras.applications, entry["architecture"])(weights=None)
    assert (model.input_shape, entry["inputs"]) == (
        (None, 224, 224, 3),
        ["1x224x224x3xf32"],
    )
    assert model.count_params() == KERAS[entry["architecture"]]
