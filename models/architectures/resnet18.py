"""ResNet-18, with seeded weights. A source for the PyTorch importer."""

from typing import Any

import torch
from torch import nn


def _convolution(depth: int, channels: int, size: int, stride: int) -> Any:
    convolution = nn.Conv2d(depth, channels, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight)
    norm = nn.BatchNorm2d(channels)
    for statistic in norm.weight, norm.running_var:
        nn.init.uniform_(statistic, 0.6, 1)
    for statistic in norm.bias, norm.running_mean:
        nn.init.normal_(statistic, std=0.1)
    return nn.Sequential(convolution, norm)


class _Block(nn.Module):  # type: ignore[misc]
    def __init__(self, depth: int, channels: int) -> None:
        super().__init__()
        stride = channels // depth
        self.first = _convolution(depth, channels, 3, stride)
        self.second = _convolution(channels, channels, 3, 1)
        self.shortcut = _convolution(depth, channels, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Any) -> Any:
        return (self.second(self.first(x).relu()) + self.shortcut(x)).relu()


def resnet18() -> tuple[Any, tuple[Any]]:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    network = nn.Sequential(
        _convolution(3, 64, 7, 2),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, 1),
        *map(_Block, widths, widths[1:]),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(512, 1000),
    )
    return network, (torch.zeros(1, 3, 224, 224),)
