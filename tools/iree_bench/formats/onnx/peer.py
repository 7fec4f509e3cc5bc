"""ONNX Runtime on the CPU, with all its graph optimisations."""

import importlib.metadata

from iree_bench.base.arrays import Array
from iree_bench.contracts.model import PeerRequest
from iree_bench.formats import peers
from iree_bench.formats.onnx import sessions


class OnnxRuntime(peers.Framework):
    name = f"ONNX Runtime {importlib.metadata.version('onnxruntime')}"

    def __init__(self, request: PeerRequest, inputs: list[Array]) -> None:
        # It refuses weights that a link leads to, and a sandbox is made of links.
        self._session = sessions.start(
            (request.model / "model.onnx").resolve(), threads=request.threads
        )
        names = [each.name for each in self._session.get_inputs()]
        self._inputs = dict(zip(names, inputs, strict=True))

    def infer(self) -> None:
        self._outputs: list[Array] = self._session.run(None, self._inputs)

    def outputs(self) -> list[Array]:
        return self._outputs


if __name__ == "__main__":
    peers.run(OnnxRuntime)
