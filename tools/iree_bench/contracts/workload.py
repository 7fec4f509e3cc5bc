"""What a benchmark has a model do."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from iree_bench.base.errors import UserError, listing
from iree_bench.base.signature import Tensor, TensorType

# The functions of a module that generates text.
# prefill(tokens, position of the first, index of the last that isn't padding) -> logits
PREFILL = "prefill"
# decode(token, position) -> logits
DECODE = "decode"

# workload.bzl has these two as well.
# A longer prompt takes several calls, and a shorter one is padded.
PREFILL_TOKENS = 32
MAX_CONTEXT_LENGTH = 1 << 17

# iree_benchmark's `shape`: the size of every dynamic dimension, or each input's type.
Shape = int | list[str]


class Inference(msgspec.Struct, frozen=True, tag=True):
    """One inference or, for a model that has state, a stream of them."""

    dataset: Path | None = None  # On which to measure the accuracy too.


class AtShape(msgspec.Struct, frozen=True, tag=True):
    """One inference of a model that has dynamic inputs."""

    shape: Shape


class Generation(msgspec.Struct, frozen=True, tag=True):
    """iree_benchmark's `generate`."""

    prompt_tokens: int
    new_tokens: int

    @property
    def prefill_calls(self) -> int:
        return -(-self.prompt_tokens // PREFILL_TOKENS)

    @property
    def decode_calls(self) -> int:
        """The prefill gives the first token."""
        return self.new_tokens - 1


Workload = Inference | AtShape | Generation


def at_shape(inputs: Sequence[Tensor], shape: Shape) -> list[Tensor]:
    if isinstance(shape, int):
        return [Tensor(each.name, each.type.sized(shape)) for each in inputs]
    types = [*map(TensorType.parse, shape)]
    if len(types) != len(inputs) or not all(
        type_.is_static and each.type.element == type_.element and each.type.admits(type_.shape)
        for each, type_ in zip(inputs, types, strict=True)
    ):
        raise UserError(
            f"shape gives {listing(types)}, and the model takes {listing(inputs)}.",
            "Give each input's type, with a size for each ?.",
        )
    return [Tensor(each.name, type_) for each, type_ in zip(inputs, types, strict=True)]


def size_of(inputs: Sequence[Tensor], shape: Shape) -> int:
    """The product of the dynamic dimensions of the first input that has any."""
    pairs = zip(inputs, at_shape(inputs, shape), strict=True)
    open_, fixed = next((x.type, y.type) for x, y in pairs if not x.type.is_static)
    sizes = zip(open_.shape, fixed.static_shape, strict=True)
    return math.prod(size for declared, size in sizes if declared is None)
