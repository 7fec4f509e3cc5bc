"""The text encoder of CLIP ViT-L/14, with seeded weights. A source for the PyTorch importer."""

from typing import Any

import torch
from torch import nn

_VOCABULARY, _TOKENS = 49_408, 77
_LAYERS, _WIDTH, _HEADS = 12, 768, 12


class _Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)
        self.query, self.key, self.value, self.out = (nn.Linear(_WIDTH, _WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(_WIDTH, 4 * _WIDTH), nn.Linear(4 * _WIDTH, _WIDTH)

    def forward(self, x: Any, bias: Any) -> Any:
        y = self.attention_norm(x)
        query, key, value = (
            part(y).unflatten(-1, (_HEADS, -1)).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        scores = query @ key.transpose(2, 3) * query.shape[-1] ** -0.5 + bias
        x = x + self.out((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        y = self.up(self.mlp_norm(x))
        return x + self.down(y * torch.sigmoid(1.702 * y))


class _TextEncoder(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(_VOCABULARY, _WIDTH)
        self.positions = nn.Parameter(torch.randn(_TOKENS, _WIDTH))
        self.layers = nn.ModuleList(_Layer() for _ in range(_LAYERS))
        self.norm = nn.LayerNorm(_WIDTH)

    def forward(self, ids: Any, mask: Any) -> tuple[Any, Any]:
        """Each token's state, and that of the end-of-text token, whose id is the highest."""
        visible = torch.ones(_TOKENS, _TOKENS).tril() * mask[:, None, None, :]
        x, bias = self.words(ids) + self.positions, (1 - visible) * -10_000
        for layer in self.layers:
            x = layer(x, bias)
        x = self.norm(x)
        return x, x[torch.arange(len(x)), ids.argmax(-1)]


def clip_text() -> tuple[Any, tuple[Any, Any]]:
    ids, mask = (torch.ones(1, _TOKENS, dtype=torch.int64) for _ in range(2))
    return _TextEncoder(), (ids, mask)
