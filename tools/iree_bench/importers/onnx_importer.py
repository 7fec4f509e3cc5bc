"""ONNX, through iree-import-onnx, with ONNX Runtime as the reference."""

import copy
import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from iree_bench.base import signature
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, shorten
from iree_bench.base.signature import Signature
from iree_bench.check import user_data
from iree_bench.check.perturbation import Perturber
from iree_bench.contracts.model import Scales
from iree_bench.contracts.parts import Node
from iree_bench.importers import (
    action,
    fixed_inputs,
    onnx_ends,
    onnx_exact,
    onnx_graph,
    onnx_lowering,
    onnx_nodes,
    onnx_opsets,
    onnx_parts,
    onnx_reference,
    onnx_weights,
    refusals,
)
from iree_bench.importers.model import Cases, Implementation, Inputs, Model, Part, package_version
from iree_bench.importers.onnx_repairs.rewriter import Rewriter
from iree_bench.importers.onnx_repairs.table import REPAIRS


def _infer_shapes(model: onnx.ModelProto) -> onnx.ModelProto:
    try:
        return onnx.shape_inference.infer_shapes(model, data_prop=True)
    except onnx.shape_inference.InferenceError as error:
        raise UserError(
            f"The model's shapes don't add up: {shorten(error)}", "Check inputs."
        ) from error


class OnnxModel(Model):
    format = "onnx"
    can_fix_inputs = True
    can_be_dynamic = True

    def read(self) -> None:
        self.importer = package_version("iree-base-compiler")
        self.framework = package_version("onnxruntime")
        model = self._load()
        onnx_graph.name_nodes(model.graph)
        onnx_graph.drop_weights_from_inputs(model)

        # The runtime takes a dot in a function's name for the end of its module's.
        function = re.sub(r"\W", "_", model.graph.name, flags=re.ASCII) or "main"
        if self.declaration.entry_function != model.graph.name:
            signature.choose_function(self.declaration.entry_function, [function])
        model.graph.name = function

        onnx_graph.refuse_other_types(model.graph, model.graph.input)
        found = [onnx_graph.describe(value) for value in model.graph.input]
        fixed = fixed_inputs.values(self.declaration.fixed_inputs, found)
        self._fixed_positions = [i for i, tensor in enumerate(found) if tensor.name in fixed]
        onnx_graph.fix_values(model.graph, fixed)
        found = [tensor for tensor in found if tensor.name not in fixed]
        inputs = self.fix_inputs(found)
        onnx_graph.set_input_shapes(model.graph, inputs)
        model = _infer_shapes(model)
        if self.declaration.outputs:
            onnx_graph.cut(model.graph, self.declaration.outputs)
        onnx_graph.refuse_custom_operators(model.graph)
        self._model = model
        self._infer_output_types()
        onnx_graph.refuse_other_types(model.graph, model.graph.output)
        outputs = [onnx_graph.describe(value) for value in model.graph.output]
        self.signature = Signature(function, inputs, outputs)

    def _load(self) -> onnx.ModelProto:
        try:
            model = onnx.load(self.source.path, format="protobuf", load_external_data=False)
            if not model.opset_import or not model.HasField("graph"):
                raise refusals.damaged(self.source, "it has no graph or no opset")
            onnx_opsets.refuse_future(model)
            onnx_graph.sort_nodes(model.graph)
            self.source_files += onnx_weights.gather(model, self.source, self.scratch)
        except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
            raise refusals.damaged(self.source, error) from error
        return onnx.inliner.inline_local_functions(model) if model.functions else model

    def _upgraded(self) -> onnx.ModelProto:
        # The reference runs the model at its own opset, so the check covers the upgrade too.
        model = onnx_opsets.normalized(self._model)
        upgraded = onnx_opsets.upgraded(model)
        change = f"Opset {onnx_opsets.of(model)}: upgraded to {onnx_opsets.OLDEST}"
        self.repairs = [change] if upgraded else []
        model = _infer_shapes(upgraded) if upgraded else model
        onnx_graph.name_nodes(model.graph)
        return model

    def _infer_output_types(self) -> None:
        """ONNX infers no types past ONNX Runtime's own operators, or past a computed shape."""
        outputs = self._model.graph.output
        if not all(each.type.tensor_type.HasField("shape") for each in outputs):
            values = Rewriter(self._upgraded(), self.scratch, REPAIRS).values
            for output in outputs:
                output.type.CopyFrom(values[output.name].type)

    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        if any(flag.startswith("--externalize") for flag in flags):
            raise UserError(
                "An archive that the importer's flags write would be lost.",
                "Remove them, and give the model external_parameters = True.",
            )
        model = self._upgraded()
        if self.works_around:
            model, repairs = onnx_lowering.repair(model, self.scratch, path, self.compile_flags())
            self.repairs += repairs
        if flags:
            onnx_lowering.write_mlir_with_flags(model, self.scratch, path, flags)
        elif not self.works_around and (
            error := onnx_lowering.write_mlir(model, self.scratch, path)
        ):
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
        nodes = onnx_parts.computing(self._model.graph)
        return [Node(each.name, onnx_nodes.operator_name(each)) for each in nodes]

    def write_part(self, nodes: range, cases: Cases, folder: Path) -> Part | None:
        part = onnx_parts.extract(self._model, nodes)
        if not part.graph.output:
            return None
        earlier = onnx_parts.computing_inputs(self._model, part)
        names = [each.name for each in [*earlier.graph.input, *earlier.graph.output]]
        if earlier.graph.output:
            computed = onnx_reference.run(earlier, self.scratch, cases)
            cases = [given + made for given, made in zip(cases, computed, strict=True)]
        fed = [[case[names.index(each.name)] for each in part.graph.input] for case in cases]
        if not all(isinstance(each, np.ndarray) for each in fed[0]):
            raise UserError("The model can't be cut where it passes a sequence on.", "")
        path = folder / "model.onnx"
        return Part(path, fed, onnx_parts.save(part, fed[0], self.scratch, path))

    def write_for_peer(self, folder: Path) -> None:
        onnx.save(self._model, folder / "model.onnx")
        onnx_weights.copy_gathered(self.scratch, folder)

    def run(self, cases: Inputs) -> Cases:
        return onnx_reference.run(self._model, self.scratch, cases)

    def other_implementations(self) -> list[Implementation]:
        if onnx_graph.has_counted_ceil_pool(self._model.graph):
            return []  # The optimized kernel averages it wrongly, which would pass for noise.
        run = functools.partial(onnx_reference.run, self._model, self.scratch, optimized=True)
        found = [Implementation(f"{self.framework} with its optimizations", run, is_optimized=True)]
        if onnx_exact.may_round_floats(self._model):
            # The peer runs so. No module does, so this must widen no tolerance.
            name, run = f"{self.framework} with 8-bit inputs", functools.partial(run, exact=False)
            found.append(Implementation(name, run, shows_noise=False, is_optimized=True))
        return found

    def run_perturbed(self, cases: Inputs, perturb: Perturber) -> Cases:
        model = onnx_weights.perturbed(self._model, self.scratch, perturb)
        return onnx_reference.run(model, self.scratch, cases)

    def table_sizes(self) -> dict[str, int]:
        return onnx_graph.table_sizes(self._model.graph)

    def output_steps(self) -> dict[int, float]:
        return onnx_ends.output_steps(self._model.graph)

    def scales(self) -> Scales:
        return onnx_ends.scales(self._model.graph)

    def class_outputs(self) -> dict[int, int | None]:
        return {position: x.axis for position, x in onnx_ends.rankings(self._model.graph).items()}

    def with_scores(self) -> Self:
        scoring = copy.copy(self)
        scoring._model = onnx_ends.with_scores(self._model)
        return scoring


if __name__ == "__main__":
    action.run(OnnxModel)
