"""TFLite, through TOSA, with LiteRT as the reference."""

import functools
import importlib.util
import re
import struct
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from iree_bench.base import process, signature
from iree_bench.base.arrays import Array
from iree_bench.base.process import stderr_discarded
from iree_bench.base.signature import Signature, Tensor
from iree_bench.check.perturbation import Perturber
from iree_bench.contracts.model import Quantization
from iree_bench.contracts.parts import Node
from iree_bench.importers import (
    action,
    fixed_inputs,
    refusals,
    tflite_graph,
    tflite_lowering,
    tflite_parts,
    tflite_rounding,
    tflite_state,
)
from iree_bench.importers.model import Cases, Implementation, Inputs, Model, Part, package_version
from iree_bench.importers.tflite_repairs import sparse

# A flatbuffer has no checksum. Damage shows as whatever following a bad offset raises.
_DAMAGE = (AttributeError, LookupError, OverflowError, TypeError, ValueError, struct.error)
_LITERT_ERRORS = (RuntimeError, ValueError)
_MICRO = "iree_bench.importers.tflite_micro_program"
# Pages that Micro doesn't touch cost nothing, so its arena is generous.
_MIN_ARENA_BYTES = 64 << 20
_MAX_ARENA_BYTES = (1 << 31) - 1


class TfliteModel(Model):
    format = "tflite"
    can_fix_inputs = True

    def read(self) -> None:
        self.importer = package_version(tflite_lowering.CONVERTER)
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
        graph.refuse_other_types([*graph.main.inputs, *graph.main.outputs])
        if graph.repair_quantization():
            self.repairs.append("Biases: their quantized axis is set to 0")
        declared = self.declaration.inputs
        fixed = fixed_inputs.values(
            self.declaration.fixed_inputs, graph.open_inputs(open_batch=True)
        )
        graph.fix_values(fixed)
        inputs = signature.fix_inputs(graph.open_inputs(open_batch=bool(declared)), declared)
        if fixed or inputs != graph.stored(graph.main.inputs):
            self._resize(graph, inputs)
        graph.make_static()
        self._initial_state = tflite_state.expose(graph)
        self.state_count = len(self._initial_state)
        self.signature = Signature(
            "main", *map(graph.stored, [graph.main.inputs, graph.main.outputs])
        )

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
        flags = [*flags, "--emit-debug-info"] if self.names_layers else flags
        if self.works_around:
            self.repairs += tflite_lowering.repair(self._graph, self.scratch, path, flags)
        else:
            tflite_lowering.convert(self._flatbuffer, self.scratch, path, flags)

    def with_state(self, cases: Inputs) -> Cases:
        state, completed = self._initial_state, []
        for case in cases:
            completed.append([*case, *state])
            state = self.run(completed[-1:])[0][-len(state) :] if state else []
        return completed

    def nodes(self) -> list[Node]:
        return [*map(self._graph.node, tflite_parts.computing(self._graph))]

    def write_part(self, nodes: range, cases: Cases, folder: Path) -> Part | None:
        tflite_parts.extract(part := self._copy(), nodes)
        if not part.main.outputs:
            return None
        (earlier := self._copy()).keep_only(part.main.inputs)
        new = functools.partial(
            _interpreter, earlier.serialize(), OpResolverType.BUILTIN_REF, keep_tensors=True
        )
        try:
            fed = [self._infer(new, case, part.main.inputs) for case in cases]
        except _LITERT_ERRORS as error:
            raise refusals.cannot_run(self.framework, error) from error
        for index, array in zip(part.main.inputs, fed[0], strict=True):
            part.main.tensors[index].shape = list(array.shape)
        tflite_parts.drop_unused_tensors(part)
        (path := folder / "model.tflite").write_bytes(part.serialize())
        return Part(path, fed)

    def write_for_peer(self, folder: Path) -> None:
        (folder / "model.tflite").write_bytes(self._flatbuffer)

    def run(self, cases: Inputs) -> Cases:
        # TOSA rounds most operators as the reference kernels do.
        return self._run(self._flatbuffer, OpResolverType.BUILTIN_REF, cases)

    def _copy(self) -> tflite_graph.Graph:
        return tflite_graph.Graph(self._flatbuffer, None)

    def other_implementations(self) -> list[Implementation]:
        shows_noise = not tflite_rounding.has_exact_result(self._graph)

        def litert(
            name: str, graph: tflite_graph.Graph, kernels: Any, *, keep_tensors: bool = False
        ) -> Implementation:
            flatbuffer = graph.serialize()
            run = functools.partial(self._run, flatbuffer, kernels, keep_tensors=keep_tensors)
            is_optimized = kernels != OpResolverType.BUILTIN_REF
            return Implementation(f"{self.framework} with {name}", run, shows_noise, is_optimized)

        others = []
        if tflite_rounding.is_quantized(self._graph):
            if importlib.util.find_spec("tflite_micro"):  # It has no wheel for aarch64.
                # It ignores some parameters that it doesn't support, so it is no measure of noise.
                micro = package_version("tflite-micro")
                others.append(Implementation(micro, self._run_micro, shows_noise=False))
            if changes := tflite_rounding.round_as_tosa(graph := self._copy()):
                # After two reshapes in a row, LiteRT can overwrite a tensor that it still needs.
                name = " and ".join(changes)
                others.append(litert(name, graph, OpResolverType.BUILTIN_REF, keep_tensors=True))
            optimized = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            others.append(litert("optimized kernels", self._graph, optimized))
        # With int8 weights, all of LiteRT's kernels round float activations, and IREE's don't.
        graph = self._copy()
        if "DENSIFY" not in map(graph.operator_name, graph.main.operators):
            sparse.densify(graph)
        graph.dequantize_weights()
        return [*others, litert("XNNPACK", graph, OpResolverType.AUTO)]

    def run_perturbed(self, cases: Inputs, perturb: Perturber) -> Cases:
        (graph := self._copy()).perturb_weights(perturb)
        # The default kernels are many times faster, but round quantized tensors in their own way.
        is_quantized = tflite_rounding.is_quantized(graph)
        kernels = OpResolverType.BUILTIN_REF if is_quantized else OpResolverType.AUTO
        return self._run(graph.serialize(), kernels, cases)

    def _run(
        self, flatbuffer: bytes, kernels: Any, cases: Inputs, *, keep_tensors: bool = False
    ) -> Cases:
        # A new one each time, as the module gets a new process: no state carries over.
        new = functools.partial(_interpreter, flatbuffer, kernels, keep_tensors=keep_tensors)
        try:
            return [self._infer(new, case, self._graph.main.outputs) for case in cases]
        except _LITERT_ERRORS as error:
            if missing := re.search(r"find op for builtin opcode '(\w+)'", str(error)):
                raise refusals.Unsupported(
                    f"{self.framework} can't run this version of {missing[1]}, so it can't compute"
                    " the outputs to check against.",
                    "Give input_data and expected_outputs.",
                ) from error
            raise refusals.cannot_run(self.framework, error) from error

    def _infer(
        self, new_interpreter: Callable[[], Any], case: list[Array], wanted: Sequence[int]
    ) -> list[Array]:
        with stderr_discarded():  # XNNPACK announces itself, and can't be told not to.
            interpreter = new_interpreter()
            interpreter.allocate_tensors()
        for index, array in zip(self._graph.main.inputs, case, strict=True):
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in wanted]

    def _micro_command(self) -> list[str | Path]:
        (model := self.scratch / "micro.tflite").write_bytes(self._flatbuffer)
        arena = min(_MIN_ARENA_BYTES + 8 * self._graph.activation_count(), _MAX_ARENA_BYTES)
        return [sys.executable, "-m", _MICRO, model, str(arena)]

    def micro_arena_size(self) -> int | None:
        try:
            printed = process.run(self._micro_command(), remedy="")
        except process.ToolError as error:
            if not error.repeatable:
                raise
            return None
        total = re.search(r"Arena allocation total (\d+)", printed.stdout + printed.stderr)
        return int(total[1]) if total else None

    def _run_micro(self, cases: Inputs) -> Cases:
        given, made = self.scratch / "in.npz", self.scratch / "out.npz"
        command = [*self._micro_command(), str(len(self.signature.outputs)), given, made]
        outputs = []
        for case in cases:
            np.savez(given, *case)
            process.run(command, remedy="")
            with np.load(made) as arrays:
                outputs.append(list(arrays.values()))
        return outputs

    def table_sizes(self) -> dict[str, int]:
        return self._graph.table_sizes()

    def output_steps(self) -> dict[str, float]:
        return self._graph.output_steps()

    def quantization(self) -> dict[str, Quantization]:
        return self._graph.quantization()


def _interpreter(flatbuffer: bytes, kernels: Any, *, keep_tensors: bool = False) -> Any:
    return Interpreter(
        model_content=flatbuffer,
        experimental_op_resolver_type=kernels,
        experimental_preserve_all_tensors=keep_tensors,
        num_threads=1,
    )


if __name__ == "__main__":
    action.run(TfliteModel)
