"""A small image classifier."""

import torch
from torch import nn


def classifier() -> tuple[nn.Module, tuple[torch.Tensor]]:
    model = nn.Sequential(
        nn.Conv2d(3, 16, kernel_size=3, stride=2),
        nn.ReLU(),
        nn.Conv2d(16, 32, kernel_size=3, stride=2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * 7 * 7, 10),
    )
    return model, (torch.zeros(1, 3, 32, 32),)
