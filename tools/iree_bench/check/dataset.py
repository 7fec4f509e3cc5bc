"""A model's data set, as its folder holds it: dataset.json, and raw files of inputs by batch."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from iree_bench.base import arrays, files
from iree_bench.base.arrays import Array
from iree_bench.base.signature import TensorType


class Dataset(msgspec.Struct):
    inputs: list[TensorType]
    output: TensorType  # The model's first.
    batch_size: int  # The last batch is filled up with copies of its last sample.
    labels: list[int]
    digest: str = ""  # Of the samples and their labels.
    reference: list[int] = []  # The framework's classes.
    # If the output is one score, the class is whether that is above this.
    threshold: float | None = None

    @classmethod
    def read(cls, folder: Path) -> "Dataset":
        return files.read_json(folder / "dataset.json", cls)

    def write(self, folder: Path) -> None:
        files.write_json(folder / "dataset.json", self)

    def batches(self, folder: Path) -> list[list[Path]]:
        """For each, a file for each input."""
        return [
            [folder / f"batch{number}_input{index}.bin" for index in range(len(self.inputs))]
            for number in range(-(-len(self.labels) // self.batch_size))
        ]

    def samples(self, folder: Path) -> Iterator[bytes]:
        """Each one's inputs, one after the other."""
        for number, paths in enumerate(self.batches(folder)):
            parts = [np.fromfile(path, np.uint8).reshape(self.batch_size, -1) for path in paths]
            yield from map(bytes, np.hstack(parts)[: len(self.labels) - number * self.batch_size])

    def scores(self, outputs: bytes) -> Array:
        """A row for each sample, from the raw outputs of them all."""
        width = int(np.prod(self.output.static_shape))
        rows = np.frombuffer(outputs, arrays.dtype_of(self.output)).reshape(-1, width)
        return rows[: len(self.labels)].astype(np.float64)

    def classes(self, scores: Array) -> Array:
        """Of equal scores the first wins. One integer that isn't a score is the class itself."""
        if scores.shape[1] > 1:
            return np.asarray(scores.argmax(axis=1))
        found = scores[:, 0] if self.threshold is None else scores[:, 0] > self.threshold
        return found.astype(np.int64)
