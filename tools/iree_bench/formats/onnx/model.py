"""ONNX, through iree-import-onnx, with ONNX Runtime as the reference."""

import copy
import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import onnx
import onnx.inliner
import onnx_ir as ir
from google.protobuf.message import DecodeError
from onnx_ir.passes.common import RemoveInitializersFromInputsPass

from iree_bench.base import signature
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError
from iree_bench.base.signature import Signature, Tensor
from iree_bench.check import user_data
from iree_bench.check.perturbation import Perturber
from iree_bench.contracts.parts import Node
from iree_bench.formats import fixed_inputs, refusals, repairing
from iree_bench.formats.abilities import Part
from iree_bench.formats.model import Cases, Implementation, Inputs, Model, package_version
from iree_bench.formats.onnx import (
    ends,
    exact,
    graphs,
    lowering,
    operators,
    opsets,
    parts,
    running,
    weights,
)
from iree_bench.formats.onnx.repairs.rewriter import Rewriter


def _refuse_missing_values(graph: ir.Graph) -> None:
    for value in [*(x for node in graph for x in node.inputs), *graph.outputs]:
        if value and not (value.producer() or value.is_graph_input() or value.is_initializer()):
            raise ValueError(f"nothing computes {value.name}")


def _tidy(model: ir.Model) -> None:
    """Undoes what exporters differ in."""
    graph = model.graph
    graph.sort()  # ONNX Runtime takes nodes in any order, and its tools write them so.
    graphs.name_nodes(graph)
    RemoveInitializersFromInputsPass()(model)  # Before IR version 4, each had to be an input too.
    model.ir_version = max(model.ir_version, 4)
    for value in [*graph.inputs, *(each for node in graph for each in node.outputs)]:
        if value.shape:  # Some say unknown with -1, which would block inference.
            value.shape = ir.Shape(None if isinstance(x, int) and x < 0 else x for x in value.shape)


def _has_counted_ceil_pool(graph: ir.Graph) -> bool:
    """Whether an average pool counts its padding, and has windows that may reach past it."""
    attributes = (node.attributes for node in graph.all_nodes())
    return any(x.get_int("ceil_mode") and x.get_int("count_include_pad") for x in attributes)


class OnnxModel(Model):
    can_fix_inputs = True
    can_be_dynamic = True

    def read(self) -> None:
        self.importer = package_version("iree-base-compiler")
        self.framework = package_version("onnxruntime")
        graph = (model := self._load()).graph
        # The runtime takes a dot in a function's name for the end of its module's.
        function = re.sub(r"\W", "_", graph.name or "", flags=re.ASCII) or "main"
        if self.declaration.entry_function != graph.name:
            signature.choose_function(self.declaration.entry_function, [function])
        graph.name = function
        inputs = self._settle_inputs(graph)
        model = graphs.with_inferred_shapes(model, self.scratch)
        if self.declaration.outputs:
            model = graphs.cut(model, self.declaration.outputs)
        graphs.refuse_custom_operators(graph := model.graph)
        self._model = model
        # ONNX infers no types past ONNX Runtime's own operators, or past a computed shape.
        if any(each.shape is None for each in graph.outputs):
            typed = Rewriter(self._upgraded(), repairing.Driver()).outputs
            for output, found in zip(graph.outputs, typed, strict=True):
                output.type, output.shape = found.type, found.shape
        self.signature = Signature(function, inputs, graphs.described(graph, graph.outputs))
        self.ends = ends.of(graph)

    def _load(self) -> ir.Model:
        try:
            proto = onnx.load(self.source.path, format="protobuf", load_external_data=False)
            if not proto.opset_import or not proto.HasField("graph"):
                raise refusals.damaged(self.source, "it has no graph or no opset")
            self.source_files += weights.gather(proto, self.source, self.scratch)
            proto = onnx.inliner.inline_local_functions(proto) if proto.functions else proto
            opsets.refuse_future(model := graphs.from_proto(proto, self.scratch))
            _refuse_missing_values(model.graph)
            _tidy(model)
        except (DecodeError, *operators.INFERENCE_ERRORS) as error:
            raise refusals.damaged(self.source, error) from error
        return model

    def _settle_inputs(self, graph: ir.Graph) -> list[Tensor]:
        """Turns the fixed inputs into constants, and gives the others their declared sizes."""
        found = graphs.described(graph, graph.inputs)
        fixed = fixed_inputs.values(self.declaration.fixed_inputs, found)
        self._fixed_positions = [i for i, tensor in enumerate(found) if tensor.name in fixed]
        for value in [each for each in graph.inputs if each.name in fixed]:
            graph.inputs.remove(value)
            value.const_value = ir.tensor(fixed[str(value.name)])
            value.shape = ir.Shape(value.const_value.shape.numpy())
            graph.register_initializer(value)
        inputs = self.fix_inputs([tensor for tensor in found if tensor.name not in fixed])
        for value, tensor in zip(graph.inputs, inputs, strict=True):
            if value.shape:
                sizes = zip(value.shape, tensor.type.shape, strict=True)
                value.shape = ir.Shape(own if size is None else size for own, size in sizes)
        return inputs

    def _upgraded(self) -> ir.Model:
        # The reference runs the model at its own opset, so the check covers the upgrade too.
        model = opsets.normalized(self._model)
        upgraded = opsets.upgraded(model, self.scratch)
        change = f"Opset {opsets.of(model)}: upgraded to {opsets.OLDEST}"
        self.repairs = [change] if upgraded else []
        graphs.name_nodes((model := upgraded or model).graph)
        return model

    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        if any(flag.startswith("--externalize") for flag in flags):
            raise UserError(
                "An archive that the importer's flags write would be lost.",
                "Remove them, and give the model external_parameters = True.",
            )
        model = self._upgraded()
        if self.works_around:
            model, repairs = lowering.repair(model, self.scratch, path, self.compile_flags())
            self.repairs += repairs
        if flags:
            lowering.write_mlir_with_flags(model, self.scratch, path, flags)
        elif not self.works_around and (error := lowering.write_mlir(model, self.scratch, path)):
            raise UserError(
                f"IREE's importer refuses the model: {error.complaint}", "Remove repairs = False."
            )

    def bundled_data(self) -> tuple[list[Path], list[Path]]:
        folder = self.source.path.parent
        beside = [path for path in self.source.side_files if path.parent.parent == folder]
        inputs, outputs = (user_data.test_data(beside, kind) for kind in ("input", "output"))
        fixed = {f"input_{position}.pb" for position in self._fixed_positions}
        inputs = [path for path in inputs if path.name not in fixed]
        return inputs, [] if self.declaration.outputs else outputs

    def read_tensor(self, path: Path) -> tuple[str, Array] | None:
        try:
            tensor = onnx.load_tensor(path, format="protobuf")
            if onnx.external_data_helper.uses_external_data(tensor):
                return None
            return tensor.name, onnx.numpy_helper.to_array(tensor)
        except (DecodeError, KeyError, TypeError, ValueError):
            return None

    def nodes(self) -> list[Node]:
        nodes = parts.computing(self._model.graph)
        return [Node(str(each.name), operators.operator_name(each)) for each in nodes]

    def write_part(self, nodes: range, cases: Cases, folder: Path) -> Part | None:
        return parts.write(self._model, self.scratch, nodes, cases, folder)

    def write_for_peer(self, folder: Path) -> None:
        onnx.save(ir.to_proto(self._model), folder / "model.onnx")
        weights.copy_gathered(self.scratch, folder)

    def run(self, cases: Inputs) -> Cases:
        return running.run(self._model, self.scratch, cases)

    def other_implementations(self) -> list[Implementation]:
        if _has_counted_ceil_pool(self._model.graph):
            return []  # The optimized kernel averages it wrongly, which would pass for noise.
        run = functools.partial(running.run, self._model, self.scratch, optimized=True)
        found = [Implementation(f"{self.framework} with its optimizations", run, is_optimized=True)]
        if exact.may_round_floats(self._model):
            # The peer runs so. No module does, so this must widen no tolerance.
            name, run = (
                f"{self.framework} with 8-bit inputs",
                functools.partial(run, is_exact=False),
            )
            found.append(Implementation(name, run, shows_noise=False, is_optimized=True))
        return found

    def run_perturbed(self, cases: Inputs, perturb: Perturber) -> Cases:
        weights.perturb_all(proto := ir.serde.serialize_model(self._model), self.scratch, perturb)
        return running.run(graphs.from_proto(proto, self.scratch), self.scratch, cases)

    def with_scores(self) -> Self:
        scoring = copy.copy(self)
        scoring._model = ends.with_scores(self._model)
        scoring.ends = ends.of(scoring._model.graph)
        return scoring
