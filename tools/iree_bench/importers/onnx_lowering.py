"""Converts an ONNX model to MLIR, with as few repairs as IREE needs."""

import copy
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx import external_data_helper

from iree_bench.base import process
from iree_bench.base.errors import shorten
from iree_bench.importers import front_end, iree_wheel, onnx_graph, onnx_nodes, refusals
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


def repair(
    model: onnx.ModelProto, folder: Path, path: Path, compile_flags: Sequence[str]
) -> tuple[onnx.ModelProto, list[str]]:
    """Writes MLIR that the compiler takes. Returns the model that it is of, and its repairs.

    Each time that the compiler rejects a node, the nodes of that operator are repaired too.
    """

    def rejection(candidate: onnx.ModelProto, to: Path) -> front_end.Rejection | None:
        return write_mlir(candidate, folder, to) or front_end.rejection(to, compile_flags)

    refused: set[str] = set()
    while True:
        rewriter = Rewriter(model, folder, REPAIRS, refused)
        repaired = rewriter.rewritten()
        if not (rejected := rejection(repaired, path)):
            return repaired, list(rewriter.applied)
        if (name := rejected.location) not in rewriter.origins:
            position = front_end.first_rejected(
                len(repaired.graph.node),
                lambda n, whole=repaired: rejection(_first_nodes(whole, n), folder / "part.mlirbc"),  # type: ignore[misc]
            )
            name = repaired.graph.node[position].name
        index, operator = rewriter.origins[name]
        # What fails in a loop's body may work once the loop is unrolled.
        operators = [operator, onnx_nodes.operator_name(model.graph.node[index])]
        if not (untried := [each for each in operators if each not in refused]):
            node, feeding = onnx_graph.node_and_feeding(model.graph, index)
            inner = f"it needs a form of {operator} that IREE lacks" * (operator != node.operator)
            raise refusals.unsupported(
                node, feeding, rejected.complaint or inner, rejected.is_crash
            )
        refused.add(untried[0])
