"""A network's parameters, by name: trained ones from a checkpoint, or else seeded ones."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import tensorflow as tf

from iree_bench.base.arrays import Array

Tensor = Any  # TensorFlow's.


def seeded(name: str, shape: Sequence[int], mean: float, std: float) -> Array:
    """Normal values that depend on nothing but the arguments."""
    values = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, np.float32)
    return np.asarray(values * np.float32(std) + np.float32(mean))


def read_checkpoint(path: Path) -> dict[str, Array]:
    """A safetensors file from Hugging Face, with BERT's old names brought up to date."""
    return {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): array
        for name, array in safetensors.numpy.load_file(path).items()
    }


class Weights:
    """Gives a network each parameter that it asks for, the same one each time."""

    def __init__(
        self, hold: Callable[[Array], Tensor], checkpoint: Mapping[str, Array] | None = None
    ) -> None:
        """`hold` makes a tensor of a parameter's values, such as a constant or a variable."""
        self._hold = hold
        self._checkpoint = checkpoint
        self.tensors: dict[str, Tensor] = {}

    def get(
        self,
        name: str,
        shape: Sequence[int],
        *,
        mean: float = 0,
        std: float = 0.02,
        stored_axes: Sequence[int] | None = None,
    ) -> Tensor:
        """`mean` and `std` are for a seeded one. `stored_axes` transposes a checkpoint's."""
        if name not in self.tensors:
            if self._checkpoint is None:
                values = seeded(name, shape, mean, std)
            else:
                values = self._checkpoint[name].transpose(stored_axes or range(len(shape)))
            assert values.shape == tuple(shape), (name, values.shape, shape)
            with tf.init_scope():
                self.tensors[name] = self._hold(np.ascontiguousarray(values))
        return self.tensors[name]
