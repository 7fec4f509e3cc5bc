"""ONNX's own node tests, from its wheel."""

import functools
from pathlib import Path
from typing import Any

import onnx
from iree.compiler.tools.import_onnx import __main__ as import_onnx

from conformance.trial import Case
from iree_bench.base.errors import UserError, shorten
from iree_bench.contracts.model import Declaration
from iree_bench.formats.onnx import operators

_NOT_NUMERIC = (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING)


def _fixed_inputs(folder: Path, model: onnx.ModelProto, plain: onnx.ModelProto) -> dict[str, Any]:
    """The test's values for the inputs that its operator takes as a shape, an axis or a size."""
    names = set()
    for node in plain.graph.node:
        # Range would have nothing left to compute from.
        if not node.domain and node.op_type != "Range":
            schema = onnx.defs.get_schema(node.op_type, plain.opset_import[0].version)
            names |= {x for i, x in enumerate(node.input) if i in operators.shape_operands(schema)}
    data = folder / "test_data_set_0"
    return {
        each.name: onnx.numpy_helper.to_array(onnx.load_tensor(data / f"input_{i}.pb")).tolist()
        for i, each in enumerate(model.graph.input)
        if each.name in names
    }


def cases(site_packages: Path) -> list[Case]:
    """Those whose inputs and outputs are all numeric tensors."""
    found, load = [], functools.cache(lambda folder: onnx.load(folder / "model.onnx"))
    for folder in sorted((site_packages / "onnx/backend/test/data/node").iterdir()):
        model = load(folder)
        ends = [*model.graph.input, *model.graph.output]
        if not any(each.type.tensor_type.elem_type in _NOT_NUMERIC for each in ends):
            # A test named X_expanded is X with the operator's function body in its place.
            plain = load(folder.with_name(folder.name.partition("_expanded")[0]))
            declaration = Declaration(fixed_inputs=_fixed_inputs(folder, model, plain))
            operator = operators.operator_name(plain.graph.node[-1])
            found.append(Case(folder.name.removeprefix("test_"), operator, folder, declaration))
    return found


def convert_barely(case: Case, mlir: Path) -> None:
    model = onnx.load(case.src / "model.onnx")
    data = case.src / "test_data_set_0"
    for position, each in reversed([*enumerate(model.graph.input)]):
        if each.name in case.declaration.fixed_inputs:
            values = onnx.numpy_helper.to_array(onnx.load_tensor(data / f"input_{position}.pb"))
            model.graph.initializer.append(onnx.numpy_helper.from_array(values, each.name))
            del model.graph.input[position]
    onnx.save(model, src := mlir.with_suffix(".onnx"))
    try:
        import_onnx.main(import_onnx.parse_arguments([str(src), "-o", str(mlir)]))
    except Exception as error:  # As a program, it would end with a traceback.
        raise UserError(f"iree-import-onnx failed: {shorten(error)}", "") from error
