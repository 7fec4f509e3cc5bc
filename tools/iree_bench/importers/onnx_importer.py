"""ONNX, through iree-import-onnx, with ONNX Runtime as the reference."""

import functools
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import onnx
import onnx.inliner
import onnx.version_converter
from google.protobuf.message import DecodeError

from iree_bench.base import process, signature
from iree_bench.base.errors import UserError, shorten
from iree_bench.base.signature import Signature
from iree_bench.check.perturbation import Perturber
from iree_bench.importers import action, iree_wheel, onnx_graph, onnx_weights, refusals
from iree_bench.importers.model import Cases, Implementation, Inputs, Model, package_version
from iree_bench.runtime import onnx_session

# Older ones import, and then fail to compile.
_MIN_OPSET = 17


def _infer_shapes(model: onnx.ModelProto) -> onnx.ModelProto:
    try:
        return onnx.shape_inference.infer_shapes(model, data_prop=True)
    except onnx.shape_inference.InferenceError as error:
        raise UserError(
            f"The model's shapes don't add up: {shorten(error)}", "Check inputs."
        ) from error


def _upgraded(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model at an opset that IREE compiles."""
    standard = onnx_graph.STANDARD_DOMAINS
    opset = max((each.version for each in model.opset_import if each.domain in standard), default=0)
    if not 0 < opset < _MIN_OPSET:
        return model
    try:
        return onnx.version_converter.convert_version(model, _MIN_OPSET)
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        raise UserError(
            f"Opset {opset} is too old for IREE, and upgrading it failed: {shorten(error)}",
            f"Export the model with opset {_MIN_OPSET} or later.",
        ) from error


class OnnxModel(Model):
    format = "onnx"

    def read(self) -> None:
        self.importer = package_version("iree-base-compiler")
        self.framework = package_version("onnxruntime")
        model = self._load()
        onnx_graph.drop_weights_from_inputs(model)

        # The runtime takes a dot in a function's name for the end of its module's.
        function = re.sub(r"\W", "_", model.graph.name, flags=re.ASCII) or "main"
        if self.declaration.entry_function != model.graph.name:
            signature.choose_function(self.declaration.entry_function, [function])
        model.graph.name = function

        found = [onnx_graph.describe(value) for value in model.graph.input]
        inputs = signature.fix_inputs(found, self.declaration.inputs)
        onnx_graph.set_input_shapes(model.graph, inputs)
        model = _infer_shapes(model)
        if self.declaration.outputs:
            onnx_graph.cut(model.graph, self.declaration.outputs)
        onnx_graph.refuse_custom_operators(model.graph)
        outputs = [onnx_graph.describe(value) for value in model.graph.output]
        self.signature = Signature(function, inputs, outputs)
        self._model = model

    def _load(self) -> onnx.ModelProto:
        try:
            model = onnx.load(self.source.path, format="protobuf", load_external_data=False)
            if not model.opset_import or not model.HasField("graph"):
                raise refusals.damaged(self.source, "it has no graph or no opset")
            self.source_files += onnx_weights.gather(model, self.source, self.scratch)
        except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
            raise refusals.damaged(self.source, error) from error
        return onnx.inliner.inline_local_functions(model) if model.functions else model

    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        # The reference runs the model at its own opset, so the check covers the upgrade too.
        onnx.save(_upgraded(self._model), self.scratch / "import.onnx")
        text = self.scratch / "model.mlir"
        importer = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
        command = [*importer, "import.onnx", *flags, "-o", text.name]
        process.run(
            command, name="iree-import-onnx", cwd=self.scratch, remedy=refusals.IMPORT_REMEDY
        )
        iree_wheel.write_bytecode(text, path, [], remedy=refusals.IMPORT_REMEDY)

    def write_for_peer(self, folder: Path) -> None:
        onnx.save(self._model, folder / "model.onnx")
        onnx_weights.copy_gathered(self.scratch, folder)

    def run(self, cases: Inputs) -> Cases:
        return self._run(self._model, cases, optimized=False)

    def other_implementations(self) -> list[Implementation]:
        if onnx_graph.has_counted_ceil_pool(self._model.graph):
            return []  # The optimized kernel averages it wrongly, which would pass for noise.
        run = functools.partial(self._run, self._model, optimized=True)
        return [Implementation(f"{self.framework} with its optimizations", run, is_optimized=True)]

    def run_perturbed(self, cases: Inputs, perturb: Perturber) -> Cases:
        model = onnx_weights.perturbed(self._model, self.scratch, perturb)
        return self._run(model, cases, optimized=False)

    def _run(self, model: onnx.ModelProto, cases: Inputs, *, optimized: bool) -> Cases:
        onnx.save(model, path := self.scratch / "reference.onnx")
        names = [tensor.name for tensor in self.signature.inputs]
        try:
            session = onnx_session.start(path, optimized=optimized)
            return [session.run(None, dict(zip(names, case, strict=True))) for case in cases]
        except Exception as error:  # ONNX Runtime's exceptions have no other base class.
            raise refusals.cannot_run(self.framework, error) from error

    def table_sizes(self) -> dict[str, int]:
        return onnx_graph.table_sizes(self._model.graph)

    def output_steps(self) -> dict[str, float]:
        return onnx_graph.output_steps(self._model.graph)


if __name__ == "__main__":
    action.run(OnnxModel)
