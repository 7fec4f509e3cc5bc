"""ONNX Runtime on the CPU, with all its graph optimisations."""

import importlib.metadata
from pathlib import Path

from iree_bench.base.arrays import Array
from iree_bench.peers import program
from iree_bench.runtime import onnx_session


class OnnxRuntime(program.Framework):
    name = f"ONNX Runtime {importlib.metadata.version('onnxruntime')}"

    def __init__(self, folder: Path, inputs: list[Array], threads: int) -> None:
        # It refuses weights that a link leads to, and a sandbox is made of links.
        self._session = onnx_session.start((folder / "model.onnx").resolve(), threads=threads)
        names = [each.name for each in self._session.get_inputs()]
        self._inputs = dict(zip(names, inputs, strict=True))

    def infer(self) -> None:
        self._outputs: list[Array] = self._session.run(None, self._inputs)

    def outputs(self) -> list[Array]:
        return self._outputs


if __name__ == "__main__":
    program.run(OnnxRuntime)
