"""PyTorch's eager kernels, in inference mode."""

import warnings

import torch

from iree_bench.base.arrays import Array
from iree_bench.contracts.model import PeerRequest
from iree_bench.formats import peers
from iree_bench.formats.torch.arrays import to_numpy, to_torch


class Pytorch(peers.Framework):
    name = f"PyTorch {torch.__version__.partition('+')[0]}"

    def __init__(self, request: PeerRequest, inputs: list[Array]) -> None:
        torch.set_num_threads(request.threads)
        # The program has the operators that the model called, none of them decomposed.
        self._model = torch.export.load(request.model / "model.pt2").module(check_guards=False)
        self._inputs = [*map(to_torch, inputs)]

    def infer(self) -> None:
        with torch.inference_mode():
            self._outputs = self._model.forward(*self._inputs)

    def outputs(self) -> list[Array]:
        return [*map(to_numpy, self._outputs)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peers.run(Pytorch)
