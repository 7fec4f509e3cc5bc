"""A causal language model as two functions of fixed shapes, which share a KV cache."""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from transformers import Cache, DynamicCache
from transformers.cache_utils import DynamicLayer, StaticLayer

from iree_bench.base.errors import UserError
from iree_bench.contracts.workload import DECODE, PREFILL, PREFILL_TOKENS

_ONE_PASS = (
    "To benchmark one pass over a sequence, remove context_length, or give `bench add`"
    " --context_length=0."
)
_PLAIN_TOKENS = 16  # Every vocabulary has as many.
_MOST_ERROR = 0.01


class _Layer(StaticLayer):  # type: ignore[misc]
    """Has the position first, so that a step writes one piece of memory."""

    def __init__(self, keys: Any, values: Any, first: Any, positions: Any) -> None:
        super().__init__(max_cache_len=keys.shape[0])
        self._stores, self._positions = (keys, values), positions
        # With positions[0] here, IREE 3.14 would never finish the mask's kernel at O2.
        self.is_initialized, self.cumulative_length = True, first

    def update(self, keys: Any, values: Any, *_arguments: Any, **_keywords: Any) -> Any:
        for store, new in zip(self._stores, (keys, values), strict=True):
            store.index_put_((self._positions,), new[0].transpose(0, 1))
        return tuple(store.transpose(0, 1)[None] for store in self._stores)


def _cached_shapes(model: Any) -> list[tuple[int, int]]:
    """The heads and the width of each layer's keys, and then of its values."""
    with torch.no_grad():
        given = model(torch.zeros(1, 1, dtype=torch.int64), use_cache=True)
    cache = getattr(given, "past_key_values", None)
    if not isinstance(cache, DynamicCache) or not all(
        isinstance(each, DynamicLayer) and each.keys is not None for each in cache.layers
    ):
        raise UserError(
            f"{type(model).__name__} keeps some other state than keys and values between tokens.",
            _ONE_PASS,
        )
    return [(x.shape[1], x.shape[3]) for each in cache.layers for x in (each.keys, each.values)]


class Decoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, context_length: int) -> None:
        super().__init__()
        self.model, self.cache = model, torch.nn.Module()
        for number, shape in enumerate(_cached_shapes(model)):
            self.cache.register_buffer(str(number), torch.zeros(context_length, *shape))

    def forward(self, tokens: Any, position: Any, last: Any = None) -> Any:
        """The logits after `tokens[last]`. `position` is that of the first token."""
        positions = torch.arange(tokens.shape[1]) + position
        stores = [*self.cache.buffers()]
        layers = [
            _Layer(k, v, position[0], positions)
            for k, v in zip(stores[::2], stores[1::2], strict=True)
        ]
        takes = inspect.signature(self.model.forward).parameters
        optional = {"position_ids": positions[None], "logits_to_keep": last}
        given = {name: x for name, x in optional.items() if name in takes and x is not None}
        logits = self.model(tokens, past_key_values=Cache(layers), use_cache=True, **given).logits
        is_chosen = last is None or "logits_to_keep" in given
        return logits[0] if is_chosen else logits[0, last]

    def refuse_if_wrong(self) -> None:
        """Some models take the cache's length for the text's. The check would blame IREE."""
        tokens = torch.randint(_PLAIN_TOKENS, (1, PREFILL_TOKENS), generator=torch.manual_seed(0))
        with torch.no_grad():
            right = self.model(tokens, use_cache=False).logits[0, -1]
            self(tokens, torch.tensor([0]), torch.tensor([0]))
            found = self(tokens[:, -1:], torch.tensor([PREFILL_TOKENS - 1]))[0]
        if (found - right).norm() > _MOST_ERROR * (right - right.mean()).norm():
            raise UserError(
                f"{type(self.model).__name__} gives other logits with a KV cache of a fixed size.",
                _ONE_PASS,
            )


@contextlib.contextmanager
def grouped_attention(model: Any) -> Iterator[None]:
    """Where heads share their keys, transformers would copy the whole cache for each of them.

    Here those heads' queries are stacked instead, and given to the model's own attention.
    """
    code = inspect.getmodule(model)
    attend: Any = getattr(code, "eager_attention_forward", None)

    def stacked(layer: Any, query: Any, key: Any, value: Any, mask: Any, **options: Any) -> Any:
        _, heads, length, _ = query.shape
        groups = heads // key.shape[1]
        if groups == 1 or mask is None or mask.shape[1] > 1 or hasattr(layer, "sinks"):
            return attend(layer, query, key, value, mask, **options)
        query = query.reshape(1, key.shape[1], groups * length, -1)
        with mock.patch.object(layer, "num_key_value_groups", 1):
            output, _ = attend(layer, query, key, value, mask.repeat(1, 1, groups, 1), **options)
        return output.unflatten(1, (groups, length)).permute(0, 2, 3, 1, 4).flatten(2, 3), None

    is_grouped = attend and any(hasattr(x, "num_key_value_groups") for x in model.modules())
    patched = mock.patch.object(code, "eager_attention_forward", stacked)
    with patched if is_grouped else contextlib.nullcontext():
        yield


def examples() -> dict[str, tuple[Any, ...]]:
    """The arguments of each function."""
    shapes = {PREFILL: [(1, PREFILL_TOKENS), (1,), (1,)], DECODE: [(1, 1), (1,)]}
    return {
        name: tuple(torch.zeros(shape, dtype=torch.int64) for shape in each)
        for name, each in shapes.items()
    }
