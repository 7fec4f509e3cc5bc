"""Converts an ONNX model to MLIR, with as few repairs as IREE needs."""

import copy
import dataclasses
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx import external_data_helper

from iree_bench.base import process
from iree_bench.base.errors import shorten
from iree_bench.importers import front_end, iree_wheel, onnx_graph, onnx_nodes, refusals, repairing
from iree_bench.importers.onnx_repairs.rewriter import Rewriter
from iree_bench.importers.onnx_repairs.table import REPAIRS
from iree_bench.tables.formats import PORTABLE_BYTECODE_VERSION


def _without_empty_data(model: onnx.ModelProto) -> onnx.ModelProto:
    """Raw data becomes a resource, and bytecode can't hold one that is empty."""
    for tensor in external_data_helper._get_all_tensors(model):
        if 0 in tensor.dims:
            tensor.ClearField("raw_data")
    return model


def write_mlir(model: onnx.ModelProto, folder: Path, path: Path) -> front_end.Rejection | None:
    """Does what iree-import-onnx does, but keeps each node's name as its location."""
    # Only here, since the reference and the peer do without them.
    from iree.compiler import ir
    from iree.compiler.extras import onnx_importer

    try:
        model = _without_empty_data(onnx.shape_inference.infer_shapes(model, data_prop=True))
        external_data_helper.load_external_data_for_model(model, str(folder))
        info = onnx_importer.ModelInfo(model)
        module = info.create_module(ir.Context()).operation
        with warnings.catch_warnings(action="ignore"):  # Of nodes that the compiler then rejects.
            onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
        module.verify()
    except (onnx_importer.OnnxImportError, ir.MLIRError, *onnx_nodes.INFERENCE_ERRORS) as error:
        return front_end.Rejection(shorten(error))
    with path.open("wb") as file:
        module.write_bytecode(file, desired_version=PORTABLE_BYTECODE_VERSION)
    return None


def write_mlir_with_flags(
    model: onnx.ModelProto, folder: Path, path: Path, flags: Sequence[str]
) -> None:
    onnx.save(_without_empty_data(model), folder / "import.onnx")
    importer = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
    command = [*importer, "import.onnx", *flags, "-o", "model.mlir"]
    process.run(command, name="iree-import-onnx", cwd=folder, remedy=refusals.IMPORT_REMEDY)
    iree_wheel.write_bytecode(folder / "model.mlir", path, [], remedy=refusals.IMPORT_REMEDY)


def _first_nodes(model: onnx.ModelProto, count: int) -> onnx.ModelProto:
    model = onnx.shape_inference.infer_shapes(copy.deepcopy(model), data_prop=True)
    graph = model.graph
    types = {x.name: x for x in [*graph.value_info, *graph.output] if x.type.tensor_type.elem_type}
    del graph.node[count:]
    read = {name for node in graph.node for name in onnx_nodes.reads(node)}
    ends = [types[x] for node in graph.node for x in node.output if x in types and x not in read]
    del graph.output[:]
    graph.output.extend(ends)
    return model


def _ask(
    model: onnx.ModelProto, folder: Path, path: Path, flags: Sequence[str]
) -> front_end.Answer:
    rejection = write_mlir(model, folder, path)
    return front_end.Answer(rejection) if rejection else front_end.ask(path, flags)


def _first_untyped(model: onnx.ModelProto, rewriter: Rewriter) -> str | None:
    """Of an operator that nothing knows. The compiler would blame one that reads its output."""
    for node in model.graph.node:
        types = [rewriter.values[name].type for name in node.output if name]
        if node.domain and not any(each.WhichOneof("value") for each in types):
            return str(node.name)
    return None


def _first_rejected(model: onnx.ModelProto, folder: Path, flags: Sequence[str]) -> str:
    def is_rejected(count: int) -> object:
        return _ask(_first_nodes(model, count), folder, folder / "part.mlirbc", flags).rejection

    nodes = model.graph.node
    return str(nodes[front_end.first_rejected(len(nodes), is_rejected)].name)


def repair(
    model: onnx.ModelProto, folder: Path, path: Path, compile_flags: Sequence[str]
) -> tuple[onnx.ModelProto, list[str]]:
    """Writes MLIR that the compiler takes. Returns the model that it is of, and its repairs.

    Shapes are folded only if IREE doesn't work them out. Each time that it then rejects a node,
    the nodes of that operator are repaired too.
    """
    refused: set[str] = set()
    folds, asked, answer = False, None, front_end.Answer()
    while True:
        rewriter = Rewriter(model, folder, REPAIRS, refused, folds=folds)
        repaired = rewriter.rewritten()
        if repaired != asked:
            asked, answer = repaired, _ask(repaired, folder, path, compile_flags)
        if not folds and (answer.rejection or answer.has_dynamic_shapes):
            folds = True
            continue
        if not (rejection := answer.rejection):
            return repaired, repairing.summaries(rewriter.applied, rewriter.declined)
        untyped = _first_untyped(repaired, rewriter)
        if untyped or rejection.location not in rewriter.origins:
            name = untyped or _first_rejected(repaired, folder, compile_flags)
            answer = front_end.Answer(rejection := dataclasses.replace(rejection, location=name))
        index, operator = rewriter.origins[str(rejection.location)]
        # What fails in a loop's body may work once the loop is unrolled.
        operators = [operator, onnx_nodes.operator_name(model.graph.node[index])]
        if not (untried := [each for each in operators if each not in refused]):
            # The compiler meets nodes in no set order, and only a cut before the first one works.
            if (earlier := _first_nodes(model, index)).graph.output:
                repair(earlier, folder, folder / "earlier.mlirbc", compile_flags)
            node, feeding = onnx_graph.node_and_feeding(model.graph, index)
            inner = f"it needs a form of {operator} that IREE lacks" * (operator != node.operator)
            why = repairing.with_reason(rejection.complaint or inner, index, rewriter.declined)
            raise refusals.unsupported(node, feeding, why, rejection.is_crash)
        refused.add(untried[0])
