"""ViT-base and Whisper-tiny's encoder, with seeded weights. A source for the PyTorch importer."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

_HEAD_WIDTH = 64


class _Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, *, key_bias: bool = True) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.value, self.out = (nn.Linear(width, width) for _ in range(3))
        self.key = nn.Linear(width, width, bias=key_bias)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Any) -> Any:
        y = self.attention_norm(x)
        query, key, value = (
            part(y).unflatten(-1, (-1, _HEAD_WIDTH)).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.mlp_norm(x))))


class _VisionTransformer(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int = 768, layers: int = 12) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, 16, 16)
        self.class_token = nn.Parameter(torch.randn(1, 1, width))
        self.positions = nn.Parameter(torch.randn(1, 197, width) * 0.02)
        self.layers = nn.Sequential(*(_Layer(width) for _ in range(layers)))
        self.norm, self.classifier = nn.LayerNorm(width), nn.Linear(width, 1000)

    def forward(self, image: Any) -> Any:
        patches = self.patches(image).flatten(2).transpose(1, 2)
        x = self.layers(torch.cat([self.class_token, patches], 1) + self.positions)
        return self.classifier(self.norm(x)[:, 0])


class _SpeechEncoder(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int = 384, layers: int = 4) -> None:
        super().__init__()
        self.first = nn.Conv1d(80, width, 3, padding=1)
        self.second = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.positions = nn.Parameter(torch.randn(1500, width) * 0.02)
        self.layers = nn.Sequential(*(_Layer(width, key_bias=False) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)

    def forward(self, spectrogram: Any) -> Any:
        x = functional.gelu(self.second(functional.gelu(self.first(spectrogram))))
        return self.norm(self.layers(x.permute(0, 2, 1) + self.positions))


def vit_base() -> tuple[Any, tuple[Any]]:
    return _VisionTransformer(), (torch.zeros(1, 3, 224, 224),)


def whisper_tiny_encoder() -> tuple[Any, tuple[Any]]:
    """Its input is 30 seconds of sound."""
    return _SpeechEncoder(), (torch.zeros(1, 80, 3000),)
