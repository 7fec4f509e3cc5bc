"""TFLite, through TOSA, with LiteRT as the reference."""

import copy
import functools
import importlib.util
import re
import struct
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from iree_bench.base import process, signature
from iree_bench.base.arrays import Array
from iree_bench.base.errors import raise_unless_repeatable
from iree_bench.base.process import stderr_discarded
from iree_bench.base.signature import Signature, Tensor
from iree_bench.check.dataset import Dataset
from iree_bench.check.perturbation import Perturber
from iree_bench.contracts.parts import Node
from iree_bench.formats import fixed_inputs, isolation, refusals, state
from iree_bench.formats.abilities import Part
from iree_bench.formats.model import Cases, Ends, Implementation, Inputs, Model, package_version
from iree_bench.formats.tflite import lowering, parts, rounding, variables
from iree_bench.formats.tflite.graph import Graph
from iree_bench.formats.tflite.repairs import sparse

# A flatbuffer has no checksum. Damage shows as whatever following a bad offset raises.
_DAMAGE = (AttributeError, LookupError, OverflowError, TypeError, ValueError, struct.error)
_LITERT_ERRORS = (RuntimeError, ValueError)
_MICRO = "iree_bench.formats.tflite.micro_program"
# Pages that Micro doesn't touch cost nothing, so its arena is generous.
_MIN_ARENA_BYTES = 64 << 20
_MAX_ARENA_BYTES = (1 << 31) - 1
# In a stream one rare rounding lasts for many frames, so a single run says too little.
_STIRRED_RUN_COUNT = 3


class TfliteModel(Model):
    can_fix_inputs = True

    def read(self) -> None:
        self.importer = package_version(lowering.CONVERTER)
        self.framework = package_version("ai-edge-litert")
        try:
            self._graph = Graph(self.source.path.read_bytes(), self.declaration.entry_function)
            self._prepare(self._graph)
            self._find_state(self._graph)
            self.ends = _ends(self._graph)
        except _DAMAGE as error:
            raise refusals.damaged(self.source, error) from error

    def _prepare(self, graph: Graph) -> None:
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

    def _find_state(self, graph: Graph) -> None:
        """The module takes the state as inputs. The reference's one interpreter keeps its own."""
        self._plain = self._flatbuffer = self._for_reference = graph.serialize()
        ends = len(graph.main.inputs), len(graph.main.outputs)
        for number, values in enumerate(variables.expose(graph)):
            self.state.append(state.starting_from(values, *(end + number for end in ends)))
        if self.state:
            variables.expose(watched := Graph(self._plain, None), as_inputs=False)
            self._flatbuffer, self._for_reference = graph.serialize(), watched.serialize()
            self.keeps_state = True
        self.signature = Signature(
            "main", *map(graph.stored, [graph.main.inputs, graph.main.outputs])
        )

    def _resize(self, graph: Graph, inputs: list[Tensor]) -> None:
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
            self.repairs += lowering.repair(self._graph, self.scratch, path, flags)
        else:
            lowering.convert(self._flatbuffer, self.scratch, path, flags)

    def nodes(self) -> list[Node]:
        return [*map(self._graph.node, parts.computing(self._graph))]

    def write_part(self, nodes: range, cases: Cases, folder: Path) -> Part | None:
        parts.extract(part := Graph(self._flatbuffer, None), nodes)
        if not part.main.outputs:
            return None
        (earlier := Graph(self._flatbuffer, None)).keep_only(part.main.inputs)
        fed = self._run(earlier.serialize(), OpResolverType.BUILTIN_REF, cases, keep_tensors=True)
        for index, array in zip(part.main.inputs, fed[0], strict=True):
            part.main.tensors[index].shape = list(array.shape)
        parts.drop_unused_tensors(part)
        (path := folder / "model.tflite").write_bytes(part.serialize())
        return Part(path, fed)

    def write_for_peer(self, folder: Path) -> None:
        (folder / "model.tflite").write_bytes(self._flatbuffer)

    def run(self, cases: Inputs) -> Cases:
        # TOSA rounds most operators as the reference kernels do.
        return self._run(self._for_reference, OpResolverType.BUILTIN_REF, cases)

    def run_dataset(self, cases: Inputs, dataset: Dataset, folder: Path) -> bytes:
        outputs = self._run(self._flatbuffer, OpResolverType.BUILTIN_REF, cases)
        return b"".join(each[0].tobytes() for each in outputs)

    def _copy(self) -> Graph:
        return Graph(self._for_reference, None)

    def other_implementations(self) -> list[Implementation]:
        shows_noise = not rounding.has_exact_result(self._graph)

        def litert(
            name: str, graph: Graph, kernels: Any, *, keep_tensors: bool = False
        ) -> Implementation:
            flatbuffer = graph.serialize()
            run = functools.partial(self._run, flatbuffer, kernels, keep_tensors=keep_tensors)
            run = functools.partial(isolation.run_isolated, self.framework, run)
            is_optimized = kernels != OpResolverType.BUILTIN_REF
            return Implementation(f"{self.framework} with {name}", run, shows_noise, is_optimized)

        others = []
        if rounding.is_quantized(self._graph):
            if importlib.util.find_spec("tflite_micro"):  # It has no wheel for aarch64.
                # It ignores some parameters that it doesn't support, so it is no measure of noise.
                micro = package_version("tflite-micro")
                others.append(Implementation(micro, self._run_micro, shows_noise=False))
            if changes := rounding.round_as_tosa(graph := self._copy()):
                # After two reshapes in a row, LiteRT can overwrite a tensor that it still needs.
                name = " and ".join(changes)
                others.append(litert(name, graph, OpResolverType.BUILTIN_REF, keep_tensors=True))
            for seed in range(_STIRRED_RUN_COUNT * rounding.has_integer_lstm(self._graph)):
                rounding.stir_lstm_gates(graph := self._copy(), seed)
                others.append(litert("rounding errors in gates", graph, OpResolverType.BUILTIN_REF))
            optimized = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            others.append(litert("optimized kernels", self._copy(), optimized))
        # With int8 weights, all of LiteRT's kernels round float activations, and IREE's don't.
        graph = self._copy()
        if "DENSIFY" not in map(graph.operator_name, graph.main.operators):
            sparse.densify(graph)
        graph.dequantize_weights()
        return [*others, litert("XNNPACK", graph, OpResolverType.AUTO)]

    def run_perturbed(self, cases: Inputs, perturb: Perturber) -> Cases:
        (graph := self._copy()).perturb_weights(perturb)
        # The default kernels are many times faster, but round quantized tensors in their own way.
        is_quantized = rounding.is_quantized(graph)
        kernels = OpResolverType.BUILTIN_REF if is_quantized else OpResolverType.AUTO
        run = functools.partial(self._run, graph.serialize(), kernels)
        return isolation.run_isolated(self.framework, run, cases)

    def _run(
        self, flatbuffer: bytes, kernels: Any, cases: Inputs, *, keep_tensors: bool = False
    ) -> Cases:
        """One interpreter runs all the cases, so any state that a module would lose shows."""
        try:
            with stderr_discarded():  # XNNPACK announces itself, and can't be told not to.
                interpreter = _interpreter(flatbuffer, kernels, keep_tensors=keep_tensors)
                interpreter.allocate_tensors()
            return [_infer(interpreter, case) for case in cases]
        except _LITERT_ERRORS as error:
            if missing := re.search(r"find op for builtin opcode '(\w+)'", str(error)):
                raise refusals.not_supported(
                    f"{self.framework} can't run this version of {missing[1]}, so it can't compute"
                    " the outputs to check against.",
                    "Give input_data and expected_outputs.",
                ) from error
            raise refusals.cannot_run(self.framework, error) from error

    def _micro_command(self, flatbuffer: bytes) -> list[str | Path]:
        (model := self.scratch / "micro.tflite").write_bytes(flatbuffer)
        arena = min(_MIN_ARENA_BYTES + 8 * self._graph.activation_count(), _MAX_ARENA_BYTES)
        return [sys.executable, "-m", _MICRO, model, str(arena)]

    def micro_arena_size(self) -> int | None:
        try:
            printed = process.run(self._micro_command(self._plain), remedy="")
        except process.ToolError as error:
            raise_unless_repeatable(error)
            return None
        total = re.search(r"Arena allocation total (\d+)", printed.stdout + printed.stderr)
        return int(total[1]) if total else None

    def _run_micro(self, cases: Inputs) -> Cases:
        given = len(self.given_inputs()) if self.keeps_state else None
        paths = []
        for number, case in enumerate(cases):
            paths.append(self.scratch / f"micro{number}.npz")
            np.savez(paths[-1], *case[:given])
        command = self._micro_command(self._for_reference)
        process.run([*command, str(len(self.signature.outputs)), *paths], remedy="")
        outputs = []
        for path in paths:
            with np.load(path) as arrays:
                outputs.append(list(arrays.values()))
        return outputs

    def with_scores(self) -> Self:
        scoring, graph = copy.copy(self), self._copy()
        for position, (scores, _) in graph.rankings().items():
            graph.main.outputs[position] = scores
        graph.keep_only(graph.main.outputs)
        scoring._graph, scoring._for_reference = graph, graph.serialize()
        scoring.ends = _ends(graph)
        return scoring


def _ends(graph: Graph) -> Ends:
    ranked = graph.rankings().items()
    classes = {at: None if x in graph.main.inputs else axis for at, (x, axis) in ranked}
    return Ends(graph.scales(), graph.table_sizes(), graph.output_steps(), classes)


def _infer(interpreter: Any, case: list[Array]) -> list[Array]:
    """A model that keeps its own state has no use for the case's last inputs."""
    for detail, array in zip(interpreter.get_input_details(), case, strict=False):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def _interpreter(flatbuffer: bytes, kernels: Any, *, keep_tensors: bool = False) -> Any:
    return Interpreter(
        model_content=flatbuffer,
        experimental_op_resolver_type=kernels,
        experimental_preserve_all_tensors=keep_tensors,
        num_threads=1,
    )
