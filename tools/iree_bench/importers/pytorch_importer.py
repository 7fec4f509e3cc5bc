"""PyTorch, through iree-turbine, with PyTorch as the reference: a .pt2 file, or a script."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from iree_bench.base import signature
from iree_bench.base.arrays import dtype_of
from iree_bench.base.errors import UserError, shorten
from iree_bench.base.process import stderr_discarded
from iree_bench.base.signature import Signature, Tensor, TensorType
from iree_bench.check import perturbation
from iree_bench.importers import action, front_end, iree_wheel, pytorch_adapters, refusals, script
from iree_bench.importers.model import Cases, Inputs, Model, package_version
from iree_bench.runtime.torch_arrays import to_numpy, to_torch

ENTRY = "main"
_FLOATS = (torch.bfloat16, torch.float16, torch.float32, torch.float64)
_KEEPS_VALUES = {
    getattr(torch.ops.aten, name)
    for name in (
        "_to_copy",
        "clone",
        "flatten",
        "reshape",
        "slice",
        "squeeze",
        "to",
        "unsqueeze",
        "view",
    )
}


def describe(name: str, tensor: Any) -> Tensor:
    shape = [size if isinstance(size, int) else None for size in tensor.shape]
    return Tensor.from_numpy(name, shape, str(tensor.dtype).removeprefix("torch."))


def zeros(inputs: Sequence[Tensor], examples: Sequence[Sequence[Any]]) -> tuple[Any, ...]:
    """Inputs to export with. A dynamic dimension takes its size from the examples' shapes."""
    found = []
    for tensor, example in zip(inputs, examples, strict=True):
        # PyTorch would take a size of 1 for a constant.
        sizes = zip(tensor.type.shape, example, strict=True)
        shape = [max(usual or 0, 2) if size is None else size for size, usual in sizes]
        found.append(to_torch(np.zeros(shape, dtype_of(tensor.type))))
    return tuple(found)


def _opened(found: Sequence[Tensor], declared: Sequence[str]) -> list[Tensor]:
    """An example has a size for every dimension, so any may be declared dynamic."""
    types = [*map(TensorType.parse, declared)]
    if [len(x.shape) for x in types] != [len(x.type.shape) for x in found]:
        return list(found)
    opened = []
    for tensor, type_ in zip(found, types, strict=True):
        sizes = zip(tensor.type.shape, type_.shape, strict=True)
        shape = tuple(None if given is None else size for size, given in sizes)
        opened.append(Tensor(tensor.name, TensorType(shape, tensor.type.element)))
    return opened


class _Flat(torch.nn.Module):  # type: ignore[misc]
    """A model as a function of tensors alone. Its other example inputs stay as they are."""

    def __init__(self, model: Any, examples: Any) -> None:
        super().__init__()
        self.model = model
        self._leaves, self._structure = pytree.tree_flatten(examples)

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        # Copies, so that a model that works in place changes no input.
        given = (tensor.clone() for tensor in tensors)
        leaves = [next(given) if torch.is_tensor(leaf) else leaf for leaf in self._leaves]
        arguments, keywords = pytree.tree_unflatten(leaves, self._structure)
        return tuple(
            filter(torch.is_tensor, pytree.tree_leaves(self.model(*arguments, **keywords)))
        )


def _input_nodes(program: Any) -> list[Any]:
    names = program.graph_signature.user_inputs
    nodes = [node for node in program.graph.find_nodes(op="placeholder") if node.name in names]
    return [node for node in nodes if torch.is_tensor(node.meta.get("val"))]


def _table_sizes(node: Any) -> Iterator[int]:
    """The sizes of the embedding tables that a tensor's values index."""
    for user in node.users:
        operator = getattr(user.target, "overloadpacket", None)
        if operator == torch.ops.aten.embedding and user.args[1] is node:
            yield user.args[0].meta["val"].shape[0]
        elif operator in _KEEPS_VALUES and user.args[0] is node:
            yield from _table_sizes(user)


class PytorchModel(Model):
    format = "pytorch"
    can_be_dynamic = True
    export_remedy = "It must pass torch.export.export: no branch may depend on a tensor's values."

    _flat: Any  # The model as a function of tensors, which returns a tuple of them.
    _original: Any = None  # What `program` was exported from, if that is a program too.

    def read(self) -> None:
        refusals.refuse_cut(self.declaration, "PyTorch")
        self.importer = package_version("iree-turbine")
        self.framework = package_version("torch")
        self.source_files += script.side_files(self.source)
        model, program = self._from_script() if script.is_script(self.source) else self._from_file()
        if program.example_inputs is None:
            raise UserError(
                f"{self.source.name} has no example inputs.", "Export it again with them."
            )
        nodes = _input_nodes(program)
        found = [describe(node.name, node.meta["val"]) for node in nodes]
        declared = self.declaration.inputs
        inputs = self.fix_inputs(
            _opened(found, declared) if declared else signature.with_batch_of_one(found)
        )
        self._table_sizes = {
            node.name: min(sizes) for node in nodes if (sizes := list(_table_sizes(node)))
        }
        self._original = program
        self._flat = _Flat(model, program.example_inputs)
        shapes = [x.shape for x in pytree.tree_leaves(program.example_inputs) if torch.is_tensor(x)]
        self.program = self.export(self._flat, zeros(inputs, shapes), inputs)
        results = self.program.graph.output_node().args[0]
        outputs = [describe(f"output{i}", node.meta["val"]) for i, node in enumerate(results)]
        self.signature = Signature(ENTRY, inputs, outputs)

    def _from_script(self) -> tuple[Any, Any]:
        # The script may import transformers or timm, and importing this package prepares for that.
        from iree_bench.pretrained import precision  # noqa: F401

        torch.manual_seed(0)
        model, examples = script.load(self.source, self.declaration.entry_function, self.scratch)
        if not isinstance(model, torch.nn.Module):
            raise UserError(
                f"{self.source.name} gives a {type(model).__name__}.", "Return a torch.nn.Module."
            )
        return model, self.export(model.eval(), examples)

    def _from_file(self) -> tuple[Any, Any]:
        signature.choose_function(self.declaration.entry_function, [ENTRY])
        program = pytorch_adapters.load(self.source)
        return program.module(), program

    def export(self, model: Any, examples: tuple[Any, ...], inputs: Sequence[Tensor] = ()) -> Any:
        """`inputs` tell which dimensions are dynamic."""
        shapes = torch.export.ShapesCollection()
        for example, tensor in zip(examples, inputs, strict=False):
            if axes := [axis for axis, size in enumerate(tensor.type.shape) if size is None]:
                shapes[example] = dict.fromkeys(axes, torch.export.Dim.DYNAMIC)
        is_dynamic = len(shapes) > 0
        try:
            with stderr_discarded(), torch.no_grad():
                return torch.export.export(model, examples, dynamic_shapes=shapes or None)
        except Exception as error:
            remedy = "If it takes only one size, leave no ? in inputs. " * is_dynamic
            raise UserError(
                f"PyTorch can't export it: {shorten(error)}", remedy + self.export_remedy
            ) from error

    def programs(self) -> dict[str, Any]:
        """The module's functions, by name."""
        return {ENTRY: self.program}

    def _lowered(self, exported: Any, *, simplify: bool) -> Any:
        # Only here, since it takes seconds.
        from iree.turbine import aot

        from iree_bench.importers import pytorch_repairs, pytorch_simplifying

        # Removes in-place operators. Turbine does so for a module, but not a program.
        program = exported.run_decompositions(aot.current_aot_decompositions())
        if self.works_around:
            program, repairs = pytorch_repairs.repair(program, aot.current_aot_decompositions())
            self.repairs += [each for each in repairs if each not in self.repairs]
        if simplify:
            lacking = pytorch_simplifying.lacking_decompositions(program)
            program = program.run_decompositions(aot.current_aot_decompositions() | lacking)
            pytorch_simplifying.fold_constants(program)
            self.repairs += {pytorch_simplifying.SUMMARY} - {*self.repairs}
        self.refuse_state(program)
        pytorch_adapters.shorten_locations(program, self._original or exported)
        for summary, apply in pytorch_adapters.REPAIRS.items() if self.works_around else ():
            if apply(program) and summary not in self.repairs:
                self.repairs.append(summary)
        return program

    def _convert(
        self, exported: dict[str, Any], mlir: Path, archive: Path | None, *, simplify: bool
    ) -> None:
        from iree.compiler import ir
        from iree.turbine import aot

        from iree_bench.importers import pytorch_parameters

        programs = {name: self._lowered(each, simplify=simplify) for name, each in exported.items()}
        if archive:
            pytorch_parameters.externalize(programs.values(), archive)
        naming = pytorch_adapters.named_locations() if self.names_layers else nullcontext()
        with pytorch_adapters.weights_as_bits(), naming:
            declared = aot.CompiledModule.create_from_dict("module", programs)
            converted = declared(context=ir.Context(), import_to="import")
        pytorch_parameters.zero_state(module := aot.CompiledModule.get_mlir_module(converted))
        with mlir.open("wb") as file:
            module.write_bytecode(file)

    def write_mlir(self, path: Path, flags: Sequence[str], archive: Path | None = None) -> None:
        mlir, programs = self.scratch / "model.mlirbc", self.programs()
        try:
            with stderr_discarded():
                self._convert(programs, mlir, archive, simplify=False)
                if self.works_around and front_end.ask(mlir).rejection:
                    self._convert(programs, mlir, archive, simplify=True)
                    self.refuse_if_rejected(mlir)
        except (UserError, MemoryError, OSError):
            raise
        except Exception as error:
            raise UserError(
                f"{self.importer} can't convert it: {shorten(error)}",
                "Export it without that operator, or as ONNX.",
            ) from error
        iree_wheel.write_bytecode(mlir, path, flags, remedy="Check iree_import's flags.")

    def write_with_parameters(
        self, path: Path, flags: Sequence[str], archive: Path, compiler: Path
    ) -> None:
        self.write_mlir(path, flags, archive)

    def refuse_if_rejected(self, mlir: Path) -> None:
        """A user's own program may be meant for another compiler, so this leaves it to that."""

    def refuse_state(self, program: Any) -> None:
        if changed := list(program.graph_signature.buffers_to_mutate.values()):
            raise UserError(
                f"The model changes {changed[0].removeprefix('model.')}, so no two runs would be"
                " the same.",
                "Export it after eval(), with any state as an input and an output, and name"
                " those in state.",
            )

    def write_for_peer(self, folder: Path) -> None:
        with stderr_discarded():
            torch.export.save(self.program, folder / "model.pt2")

    def run(self, cases: Inputs) -> Cases:
        try:
            with torch.no_grad():
                return [[*map(to_numpy, self._flat(*map(to_torch, case)))] for case in cases]
        except (AssertionError, IndexError, RuntimeError) as error:
            raise refusals.cannot_run(self.framework, error) from error

    def run_perturbed(self, cases: Inputs, perturb: perturbation.Perturber) -> Cases:
        weights = [
            weight
            for weight in (*self._flat.parameters(), *self._flat.buffers())
            if weight.dtype in _FLOATS and perturbation.is_weight(weight.shape)
        ]
        originals = [weight.data for weight in weights]
        try:
            for weight in weights:
                weight.data = to_torch(perturb(to_numpy(weight.data)))
            return self.run(cases)
        finally:
            for weight, original in zip(weights, originals, strict=True):
                weight.data = original

    def table_sizes(self) -> dict[str, int]:
        return self._table_sizes


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    action.run(PytorchModel)
