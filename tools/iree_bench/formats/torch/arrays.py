"""Converts by bytes, since numpy and PyTorch have different types for bfloat16."""

from typing import Any

import numpy as np
import torch

from iree_bench.base.arrays import Array, dtype_named


def to_torch(array: Array) -> Any:
    data = torch.from_numpy(np.array(array).reshape(-1).view(np.uint8))
    return data.view(getattr(torch, array.dtype.name)).reshape(array.shape)


def to_numpy(tensor: Any) -> Array:
    data = tensor.contiguous().reshape(-1).view(torch.uint8).numpy()
    dtype = dtype_named(str(tensor.dtype).removeprefix("torch."))
    return np.array(data.view(dtype).reshape(tensor.shape))
