"""MLIR, as text or bytecode, in any dialect that IREE takes."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from iree.compiler import ir
from msgspec.structs import replace

from iree_bench.base import arrays, process, signature
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, raise_unless_repeatable
from iree_bench.base.signature import Signature, Tensor, TensorType, mlir_tensors
from iree_bench.check.dataset import Dataset
from iree_bench.contracts.parts import Node
from iree_bench.formats import refusals
from iree_bench.formats.abilities import Part
from iree_bench.formats.mlir import parts, plain_build
from iree_bench.formats.model import KEEP_F64, Cases, Inputs, Model, clean_mlir, package_version
from iree_bench.mlir import iree_wheel, parameters, unreadable
from iree_bench.runtime import batches
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

_DIALECT_REMEDY = (
    "Convert it to a dialect that IREE takes, such as stablehlo, tosa, torch or linalg."
    " Or give the model's original file as src."
)


def _public_functions(module: Any) -> dict[str, Any]:
    return {
        op.attributes["sym_name"].value: op
        for op in module.body.operations
        if op.operation.name in ("func.func", "util.func")
        and len(op.regions[0].blocks)
        and (
            "sym_visibility" not in op.attributes
            or op.attributes["sym_visibility"].value == "public"
        )
    }


def _fix_argument_types(function: Any, inputs: Sequence[Tensor]) -> None:
    """Gives the arguments their static types, and the body casts to the types that it expects."""
    block = function.regions[0].blocks[0]
    for argument, tensor in zip(block.arguments, inputs, strict=True):
        dynamic = argument.type
        if isinstance(dynamic, ir.RankedTensorType) and not dynamic.has_static_shape:
            with function.location, ir.InsertionPoint.at_block_begin(block):
                unknown = ir.ShapedType.get_dynamic_size()
                shape = [unknown if size is None else size for size in tensor.type.shape]
                argument.set_type(ir.RankedTensorType.get(shape, dynamic.element_type))
                cast = ir.Operation.create("tensor.cast", [dynamic], [argument])
            argument.replace_all_uses_except(cast.result, cast)
    results = function.attributes["function_type"].value.results
    fixed = ir.FunctionType.get([argument.type for argument in block.arguments], results)
    function.attributes["function_type"] = ir.TypeAttr.get(fixed)


class MlirModel(Model):
    can_be_dynamic = True
    _is_compiled = False

    def read(self) -> None:
        declared = self.declaration
        refusals.refuse_cut(declared, "MLIR")
        self.importer = package_version("iree-base-compiler")
        self.framework = f"a plain host build by {self.importer}"

        # In another process first, since the parser can crash on a damaged file.
        self._bytecode, self._plain = self.scratch / "model.mlirbc", self.scratch / "plain.vmfb"
        clean = clean_mlir(self)
        try:
            iree_wheel.write_bytecode(clean, self._bytecode, [], remedy=refusals.IMPORT_REMEDY)
        except process.ToolError as error:
            raise_unless_repeatable(error)
            raise self._unreadable(clean, error) from error

        with ir.Context():
            module = ir.Module.parse(self._bytecode.read_bytes())
            functions = _public_functions(module)
            others = [
                op.attributes["sym_name"].value
                if "sym_name" in op.attributes
                else op.operation.name
                for op in module.body.operations
            ]
            name = signature.choose_function(declared.entry_function, list(functions), others)
            type_ = functions[name].attributes["function_type"].value
            inputs = self.fix_inputs(mlir_tensors(type_.inputs, "input"))
            self.signature = Signature(name, inputs, mlir_tensors(type_.results, "output"))
            _fix_argument_types(functions[name], inputs)
            with self._bytecode.open("wb") as file:
                module.operation.write_bytecode(file)
            text = module.operation.get_asm(large_elements_limit=8, large_resource_limit=8)
        self.archives = parameters.archives_for(
            parameters.scopes_named(text), self.source.side_files
        )
        self.source_files += sorted(self.archives)

    def _invocation(self, inputs: Sequence[str] = ()) -> Invocation:
        scoped = [(scope, path) for path, scope in self.archives.items()]
        return Invocation(self._plain, self.signature.function, inputs, parameters=scoped)

    def _unreadable(self, mlir: Path, error: process.ToolError) -> UserError:
        with ir.Context():
            reader = unreadable.producer_of(ir.Module.parse(""))
        complaint = next((line for line in error.summary if "error: " in line), error.cause)
        return unreadable.explain(self.source.name, mlir, complaint, [reader], _DIALECT_REMEDY)

    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        iree_wheel.write_bytecode(self._bytecode, path, flags, remedy="Check iree_import's flags.")

    def _function(self) -> parts.Function:
        return parts.Function(self._bytecode.read_bytes(), self.signature.function)

    def nodes(self) -> list[Node]:
        with ir.Context():
            return self._function().nodes()

    def write_part(self, nodes: range, cases: Cases, folder: Path) -> Part | None:
        arguments, earlier = range(len(self.signature.inputs)), self.scratch / "earlier.mlirbc"
        with ir.Context():
            inputs, outputs = (function := self._function()).boundary(nodes)
            tensors = mlir_tensors([function.tensors[index].type for index in inputs], "input")
            if not outputs:
                return None
            (path := folder / "model.mlirbc").write_bytes(self._function().cut(inputs, outputs))
            if computed := [index for index in inputs if index not in arguments]:
                earlier.write_bytes(self._function().cut(arguments, computed))
        made: Cases = [[] for _ in cases]
        if computed:
            (scratch := self.scratch / "earlier").mkdir(exist_ok=True)
            declaration = replace(self.declaration, entry_function=self.signature.function)
            model = MlirModel(dataclasses.replace(self.source, path=earlier), declaration, scratch)
            model.prepare_to_run()
            made = model.run(cases)
        given = [[case[index] for index in inputs if index in arguments] for case in cases]
        fed = [first + rest for first, rest in zip(given, made, strict=True)]
        return Part(path, fed, inputs=tensors)

    def prepare_to_run(self) -> None:
        if self._is_compiled:
            return
        tensors = [*self.signature.inputs, *self.signature.outputs]
        keep_f64 = [KEEP_F64] if any(each.type.element == "f64" for each in tensors) else []
        plain_build.write(self._bytecode, self._plain, keep_f64)
        self._is_compiled = True

    def run(self, cases: Inputs) -> Cases:
        return [self._infer(case) for case in cases]

    def _infer(self, case: list[Array]) -> list[Array]:
        inputs = []
        for tensor, array in zip(self.signature.inputs, case, strict=True):
            arrays.write_raw(path := self.scratch / f"{tensor.name}.bin", array)
            inputs.append(f"{TensorType(array.shape, tensor.type.element)}=@{path}")
        # Only .npy tells a dynamic output's shape, and only a raw file can hold bf16.
        outputs = {
            self.scratch / f"{tensor.name}.{'bin' if tensor.type.is_static else 'npy'}": tensor.type
            for tensor in self.signature.outputs
        }
        _runtime().infer(self._invocation(inputs), list(outputs))
        return [_read_output(path, type_) for path, type_ in outputs.items()]

    def run_dataset(self, cases: Inputs, dataset: Dataset, folder: Path) -> bytes:
        caller, output, size = (
            self.scratch / "batch.vmfb",
            self.scratch / "batch.bin",
            dataset.batch_size,
        )
        compiler = iree_wheel.compiler_tool("iree-compile")
        batches.compile_caller(compiler, self._plain, self.signature, size, caller)
        one, outputs = self._invocation(), []
        # Taking a case starts the time limit again.
        for inputs, _ in zip(dataset.batches(folder), cases, strict=False):
            batch = batches.invocation(one, caller, dataset.inputs, inputs, size)
            _runtime().infer(batch, [output] * size)
            outputs.append(output.read_bytes())
        return b"".join(outputs)


def _runtime() -> Runtime:
    tool = iree_wheel.runtime_tool
    return Runtime(tool("iree-run-module"), tool("iree-benchmark-module"))


def _read_output(path: Path, type_: TensorType) -> Array:
    if not type_.is_static:
        array: Array = np.load(path).astype(arrays.dtype_of(type_))
        return array
    try:
        return arrays.read_raw(path, type_)
    except ValueError as error:
        raise UserError(
            f"IREE doesn't return {type_} as that type.", "Return another type, such as f32."
        ) from error
