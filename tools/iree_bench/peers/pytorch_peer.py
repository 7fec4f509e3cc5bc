"""PyTorch's eager kernels, in inference mode."""

import warnings
from pathlib import Path

import torch

from iree_bench.base.arrays import Array
from iree_bench.peers import program
from iree_bench.runtime.torch_arrays import to_numpy, to_torch


class Pytorch(program.Framework):
    name = f"PyTorch {torch.__version__.partition('+')[0]}"

    def __init__(self, folder: Path, inputs: list[Array], threads: int) -> None:
        torch.set_num_threads(threads)
        # The program has the operators that the model called, none of them decomposed.
        self._model = torch.export.load(folder / "model.pt2").module(check_guards=False)
        self._inputs = [*map(to_torch, inputs)]

    def infer(self) -> None:
        with torch.inference_mode():
            self._outputs = self._model.forward(*self._inputs)

    def outputs(self) -> list[Array]:
        return [*map(to_numpy, self._outputs)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    program.run(Pytorch)
