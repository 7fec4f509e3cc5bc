"""Weights that are stored in fewer bits. They are widened when read, so sums stay float32."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch.nn import functional

_INT8_LIMIT = 127


class _Stored(NamedTuple):
    """A matrix with a row for each output or token."""

    values: Any
    scales: Any = None  # Of each row, if the values are integers.

    @classmethod
    def of(cls, rows: Any, precision: str) -> "_Stored":
        if precision != "int8":
            return cls(rows.to(getattr(torch, precision)).contiguous())
        scales = rows.abs().amax(dim=1).clamp(min=torch.finfo(torch.float32).tiny) / _INT8_LIMIT
        return cls((rows / scales[:, None]).round().to(torch.int8).contiguous(), scales)

    def widened(self) -> Any:
        wide = self.values.float()
        return wide if self.scales is None else wide * self.scales[:, None]


class _Narrow(torch.nn.Module):  # type: ignore[misc]
    """Some models read their layers' attributes, so it has those of the one that it replaces."""

    def __init__(self, layer: Any, stored: _Stored) -> None:
        super().__init__()
        for name in [name for name in vars(layer) if not name.startswith("_")]:
            setattr(self, name, getattr(layer, name))
        self.register_buffer("values", stored.values)
        self.register_buffer("scales", stored.scales)
        self.bias = getattr(layer, "bias", None)
        self._is_transposed = _is_transposed(layer)

    @property
    def weight(self) -> Any:
        wide = _Stored(self.values, self.scales).widened()
        return wide.T if self._is_transposed else wide


class _Linear(_Narrow):
    def forward(self, x: Any) -> Any:
        y = functional.linear(x, self.values.float())
        y = y if self.scales is None else y * self.scales
        return y if self.bias is None else y + self.bias


class _Embedding(_Narrow):
    def forward(self, ids: Any) -> Any:
        rows = functional.embedding(ids, self.values).float()
        return (
            rows if self.scales is None else rows * functional.embedding(ids, self.scales[:, None])
        )


def _is_transposed(layer: Any) -> bool:
    """GPT-2's linear layer has a column for each output."""
    return type(layer).__name__ == "Conv1D"


def _layers(model: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each layer whose weights can be narrowed, with its name and its weights as rows."""
    for name, layer in [*model.named_modules(remove_duplicate=False)]:
        if type(layer) in (torch.nn.Linear, torch.nn.Embedding) or _is_transposed(layer):
            yield name, layer, layer.weight.data.T if _is_transposed(layer) else layer.weight.data


def _stored_layers(model: Any, precision: str) -> Iterator[tuple[str, Any, _Stored]]:
    """Rounds each layer's own weights too, since a layer of another kind may share them."""
    stored: dict[Any, _Stored] = {}
    for name, layer, rows in _layers(model):
        if layer.weight not in stored:
            stored[layer.weight] = _Stored.of(rows, precision)
            if precision != "float32":
                wide = stored[layer.weight].widened()
                layer.weight.data = wide.T.contiguous() if _is_transposed(layer) else wide
        yield name, layer, stored[layer.weight]


def round_weights(model: Any, precision: str) -> None:
    """Leaves the model its own layers, with the values that `narrow` would give them."""
    if precision != "float32":
        for _ in _stored_layers(model, precision):
            pass


def narrow(model: Any, precision: str) -> None:
    """Replaces linear layers and embeddings by ones that store rows of this type."""
    for name, layer, stored in _stored_layers(model, precision):
        if precision != "float32" or _is_transposed(layer):
            kind = _Embedding if isinstance(layer, torch.nn.Embedding) else _Linear
            model.set_submodule(name, kind(layer, stored))


def compute_in_bfloat16(model: Any) -> None:
    """As loading it in that type would, this leaves tables of rotary frequencies in float32."""
    unsaved = {name: x for name, x in model.named_buffers() if name not in model.state_dict()}
    model.to(torch.bfloat16)
    for name, buffer in unsaved.items():
        owner, _, attribute = name.rpartition(".")
        setattr(model.get_submodule(owner), attribute, buffer)
