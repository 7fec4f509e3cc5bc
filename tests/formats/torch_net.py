"""A source for the PyTorch importer. As a program, it saves the same model as a .pt2 file."""

import sys

import torch


def net():
    return torch.nn.Sequential(torch.nn.Linear(16, 8), torch.nn.ReLU()), (torch.zeros(2, 16),)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.export.save(torch.export.export(*net()), sys.argv[1])
