"""TFLite, through TOSA, with LiteRT as the reference."""

import struct
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from iree_bench.base import process, signature
from iree_bench.base.process import stderr_discarded
from iree_bench.base.signature import Signature, Tensor
from iree_bench.importers import action, refusals, tflite_graph
from iree_bench.importers.model import Cases, Model, package_version

_CONVERTER = "tosa-converter-for-tflite"
# A flatbuffer has no checksum. Damage shows as whatever following a bad offset raises.
_DAMAGE = (AttributeError, LookupError, OverflowError, TypeError, ValueError, struct.error)
_LITERT_ERRORS = (RuntimeError, ValueError)


class TfliteModel(Model):
    format = "tflite"

    def read(self) -> None:
        self.importer = package_version(_CONVERTER)
        self.framework = package_version("ai-edge-litert")
        try:
            self._graph = tflite_graph.Graph(
                self.source.path.read_bytes(), self.declaration.entry_function
            )
            self._prepare(self._graph)
            self._flatbuffer = self._graph.serialize()
        except _DAMAGE as error:
            raise refusals.damaged(self.source, error) from error

    def _prepare(self, graph: tflite_graph.Graph) -> None:
        if self.declaration.outputs:
            graph.cut(self.declaration.outputs)
        graph.drop_unused_subgraphs()
        graph.refuse_custom_operators()
        graph.repair_quantization()
        declared = self.declaration.inputs
        inputs = signature.fix_inputs(graph.open_inputs(open_batch=bool(declared)), declared)
        if inputs != graph.stored(graph.main.inputs):
            self._resize(graph, inputs)
        graph.make_static()
        self.signature = Signature("main", inputs, graph.stored(graph.main.outputs))

    def _resize(self, graph: tflite_graph.Graph, inputs: list[Tensor]) -> None:
        """Has LiteRT work out every tensor's shape from the inputs' new ones."""
        try:
            interpreter = _interpreter(graph.serialize(), OpResolverType.BUILTIN_REF)
            for index, tensor in zip(graph.main.inputs, inputs, strict=True):
                interpreter.resize_tensor_input(index, tensor.type.static_shape)
            interpreter.allocate_tensors()
            # A shape that is computed from other shapes is known only after a run.
            for index in graph.main.inputs:
                interpreter.tensor(index)().fill(0)
            interpreter.invoke()
        except _LITERT_ERRORS as error:
            raise refusals.wrong_inputs(error) from error
        for detail in interpreter.get_tensor_details():
            if detail["index"] < len(graph.main.tensors):
                graph.main.tensors[detail["index"]].shape = detail["shape"].tolist()

    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        (self.scratch / "model.tflite").write_bytes(self._flatbuffer)
        converter = [sys.executable, "-m", "tosa_converter_for_tflite.cli"]
        command: process.Command = [*converter, "model.tflite", "--bytecode", *flags, "-o", path]
        process.run(command, name=_CONVERTER, cwd=self.scratch, remedy=refusals.IMPORT_REMEDY)

    def write_for_peer(self, folder: Path) -> None:
        (folder / "model.tflite").write_bytes(self._flatbuffer)

    def run(self, cases: Cases) -> Cases:
        try:
            # TOSA rounds as the reference kernels do. The default ones differ by many steps.
            return self._run(self._flatbuffer, cases, OpResolverType.BUILTIN_REF)
        except _LITERT_ERRORS as error:
            raise refusals.cannot_run(self.framework, error) from error

    def run_alternative(self, cases: Cases) -> Cases:
        # With int8 weights, all of LiteRT's kernels round float activations, and IREE's don't.
        graph = tflite_graph.Graph(self._flatbuffer, None)
        graph.dequantize_weights()
        try:
            with stderr_discarded():  # XNNPACK announces itself, and can't be told not to.
                return self._run(graph.serialize(), cases, OpResolverType.AUTO)
        except _LITERT_ERRORS:
            return []

    def _run(self, flatbuffer: bytes, cases: Cases, kernels: Any) -> Cases:
        outputs = []
        for case in cases:
            # A new one each time, as the module gets a new process: no state carries over.
            interpreter = _interpreter(flatbuffer, kernels)
            interpreter.allocate_tensors()
            for index, array in zip(self._graph.main.inputs, case, strict=True):
                interpreter.set_tensor(index, array)
            interpreter.invoke()
            outputs.append([interpreter.get_tensor(index) for index in self._graph.main.outputs])
        return outputs

    def table_sizes(self) -> dict[str, int]:
        return self._graph.table_sizes()

    def output_steps(self) -> dict[str, float]:
        return self._graph.output_steps()


def _interpreter(flatbuffer: bytes, kernels: Any) -> Any:
    return Interpreter(
        model_content=flatbuffer, experimental_op_resolver_type=kernels, num_threads=1
    )


if __name__ == "__main__":
    action.run(TfliteModel)
