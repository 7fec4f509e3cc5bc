"""The networks that are written here, by the name that the catalog knows them by."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from architectures import (
    bert,
    efficientnet,
    gpt2,
    keyword_spotting,
    mobilebert,
    mobilenet,
    resnet,
    squeezenet,
    t5,
)
from architectures.weights import Tensor, Weights
from iree_bench.base.arrays import Array
from iree_bench.base.signature import ELEMENTS, TensorType

_ALL: list[Callable[..., list[Tensor]]] = [
    bert.bert_large,
    bert.bert_large_squad,
    bert.bert_masked_lm,
    bert.minilm_l12,
    efficientnet.efficientnet_lite0,
    efficientnet.efficientnet_v2_s,
    gpt2.gpt2_next_token,
    gpt2.gpt2_prompt,
    keyword_spotting.ds_cnn,
    mobilebert.mobilebert,
    mobilenet.deeplab_v3,
    mobilenet.mobile_ssd,
    mobilenet.mobilenet_v1,
    mobilenet.mobilenet_v2,
    mobilenet.person_detect,
    mobilenet.posenet,
    resnet.resnet50,
    resnet.resnet50_channels_first,
    squeezenet.squeezenet,
    t5.t5_large,
]
_BY_NAME = {network.__name__: network for network in _ALL}


@dataclasses.dataclass(frozen=True)
class Network:
    """An architecture, with its inputs and where its weights come from."""

    build: Callable[..., list[Tensor]]
    specs: list[Any]
    checkpoint: Mapping[str, Array] | None = None

    @classmethod
    def named(
        cls, name: str, inputs: Sequence[TensorType], checkpoint: Mapping[str, Array] | None = None
    ) -> "Network":
        """8-bit inputs are floats, until the network is quantized."""
        input_names = list(inspect.signature(_BY_NAME[name]).parameters)[1:]
        dtypes = ["float32" if "i8" in each.element else ELEMENTS[each.element] for each in inputs]
        specs = [
            tf.TensorSpec(type_.shape, dtype, input_name)
            for type_, dtype, input_name in zip(inputs, dtypes, input_names, strict=True)
        ]
        return cls(_BY_NAME[name], specs, checkpoint)

    def trace(self, hold: Callable[[Array], Tensor]) -> tuple[Any, Weights]:
        """A tf.function, and the weights that it reads. `hold` is as in Weights."""
        weights = Weights(hold, self.checkpoint)
        function = tf.function(lambda *x: self.build(weights, *x), self.specs, autograph=False)
        function.get_concrete_function()
        return function, weights
