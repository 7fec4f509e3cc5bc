"""Converts an ONNX model to MLIR, with as few repairs as IREE needs."""

import dataclasses
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import onnx_ir as ir
from onnx import external_data_helper

from iree_bench.base import process
from iree_bench.base.errors import shorten
from iree_bench.formats import refusals, repairing
from iree_bench.formats.onnx import graphs, operators
from iree_bench.formats.onnx.repairs.rewriter import Rewriter
from iree_bench.mlir import front_end, iree_wheel


def _without_empty_data(model: onnx.ModelProto) -> onnx.ModelProto:
    """Raw data becomes a resource, and bytecode can't hold one that is empty."""
    for tensor in external_data_helper._get_all_tensors(model):
        if 0 in tensor.dims:
            tensor.ClearField("raw_data")
    return model


def write_mlir(model: ir.Model, folder: Path, path: Path) -> front_end.Rejection | None:
    """Does what iree-import-onnx does, but keeps each node's name as its location."""
    # Only here, since the reference and the peer do without them.
    from iree.compiler.extras import onnx_importer
    from iree.compiler.ir import Context, MLIRError

    try:
        proto = onnx.shape_inference.infer_shapes(ir.to_proto(model), data_prop=True)
        external_data_helper.load_external_data_for_model(_without_empty_data(proto), str(folder))
        info = onnx_importer.ModelInfo(proto)
        module = info.create_module(Context()).operation
        with warnings.catch_warnings(action="ignore"):  # Of nodes that the compiler then rejects.
            onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
        module.verify()
    except (onnx_importer.OnnxImportError, MLIRError, *operators.INFERENCE_ERRORS) as error:
        return front_end.Rejection(shorten(error))
    iree_wheel.save(module, path)
    return None


def write_mlir_with_flags(model: ir.Model, folder: Path, path: Path, flags: Sequence[str]) -> None:
    onnx.save(_without_empty_data(ir.to_proto(model)), folder / "import.onnx")
    importer = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
    command = [*importer, "import.onnx", *flags, "-o", "model.mlir"]
    process.run(command, name="iree-import-onnx", cwd=folder, remedy=refusals.IMPORT_REMEDY)
    iree_wheel.write_bytecode(folder / "model.mlir", path, [], remedy=refusals.IMPORT_REMEDY)


def _first_nodes(model: ir.Model, count: int) -> ir.Model:
    nodes = [*model.graph][:count]
    read = {value for node in nodes for value in graphs.reads(node)}
    ends = [x for node in nodes for x in node.outputs if isinstance(x.type, ir.TensorType)]
    return graphs.between(model, model.graph.inputs, [x for x in ends if x not in read], nodes)


def _ask(model: ir.Model, folder: Path, path: Path, flags: Sequence[str]) -> front_end.Answer:
    rejection = write_mlir(model, folder, path)
    return front_end.Answer(rejection) if rejection else front_end.ask(path, flags)


def _first_untyped(model: ir.Model) -> str | None:
    """Of an operator that nothing knows. The compiler would blame one that reads its output."""
    nodes = (x for x in model.graph if x.domain and not any(each.type for each in x.outputs))
    return next((node.name for node in nodes), None)


def _first_rejected(model: ir.Model, folder: Path, flags: Sequence[str]) -> str | None:
    def is_rejected(count: int) -> object:
        return _ask(_first_nodes(model, count), folder, folder / "part.mlirbc", flags).rejection

    model = graphs.with_inferred_shapes(model, folder)
    return model.graph[front_end.first_rejected(len(model.graph), is_rejected)].name


def repair(
    model: ir.Model, folder: Path, path: Path, compile_flags: Sequence[str]
) -> tuple[ir.Model, list[str]]:
    """Writes MLIR that the compiler takes. Returns the model that it is of, and its repairs.

    Shapes are folded only if IREE doesn't work them out. Each time that it then rejects a node,
    the nodes of that operator are repaired too.
    """
    refused: set[str] = set()
    folds, asked, answer = False, None, front_end.Answer()
    while True:
        rewriter = Rewriter(model, driver := repairing.Driver(refused), folds=folds)
        repaired = rewriter.rewritten()
        if (proto := ir.to_proto(repaired)) != asked:
            asked, answer = proto, _ask(repaired, folder, path, compile_flags)
        if not folds and (answer.rejection or answer.has_dynamic_shapes):
            folds = True
            continue
        if not (rejection := answer.rejection):
            return repaired, driver.summaries()
        untyped = _first_untyped(repaired)
        if untyped or rejection.location not in rewriter.origins:
            name = untyped or _first_rejected(repaired, folder, compile_flags)
            answer = front_end.Answer(rejection := dataclasses.replace(rejection, location=name))
        index, operator = rewriter.origins[str(rejection.location)]
        # What fails in a loop's body may work once the loop is unrolled.
        suspects = [operator, operators.operator_name(model.graph[index])]
        if not (untried := [each for each in suspects if each not in refused]):
            # The compiler meets nodes in no set order, and only a cut before the first one works.
            if (earlier := _first_nodes(model, index)).graph.outputs:
                repair(earlier, folder, folder / "earlier.mlirbc", compile_flags)
            node, feeding = graphs.node_and_feeding(model.graph, model.graph[index])
            inner = f"it needs a form of {operator} that IREE lacks" * (operator != node.operator)
            why = driver.with_reason(rejection.complaint or inner, index)
            raise refusals.unsupported(node, feeding, why, rejection.is_crash)
        refused.add(untried[0])
