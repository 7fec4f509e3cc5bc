"""LiteRT, which hands all that it can to XNNPACK."""

import importlib.metadata

from ai_edge_litert.interpreter import Interpreter

from iree_bench.base.arrays import Array
from iree_bench.contracts.model import PeerRequest
from iree_bench.formats import peers


class LiteRt(peers.Framework):
    name = f"LiteRT {importlib.metadata.version('ai-edge-litert')}"

    def __init__(self, request: PeerRequest, inputs: list[Array]) -> None:
        self._interpreter = Interpreter(
            str(request.model / "model.tflite"), num_threads=request.threads
        )
        self._interpreter.allocate_tensors()
        indices = [detail["index"] for detail in self._interpreter.get_input_details()]
        for index, array in zip(indices, inputs, strict=True):
            self._interpreter.set_tensor(index, array)

    def infer(self) -> None:
        self._interpreter.invoke()

    def outputs(self) -> list[Array]:
        details = self._interpreter.get_output_details()
        return [self._interpreter.get_tensor(detail["index"]) for detail in details]


if __name__ == "__main__":
    peers.run(LiteRt)
