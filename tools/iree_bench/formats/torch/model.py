"""What PyTorch's formats share: iree-turbine converts the model, and PyTorch runs it."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

from iree_bench.base.arrays import dtype_of
from iree_bench.base.errors import UserError, shorten
from iree_bench.base.process import stderr_discarded
from iree_bench.base.signature import Tensor
from iree_bench.check import perturbation
from iree_bench.formats import refusals
from iree_bench.formats.model import Cases, Inputs, Model
from iree_bench.formats.torch import adapters
from iree_bench.formats.torch.arrays import to_numpy, to_torch
from iree_bench.mlir import front_end, iree_wheel

ENTRY = "main"
_FLOATS = (torch.bfloat16, torch.float16, torch.float32, torch.float64)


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


class TorchModel(Model):
    can_be_dynamic = True
    export_remedy = "It must pass torch.export.export: no branch may depend on a tensor's values."

    program: Any  # The exported model.
    _flat: Any  # The model as a function of tensors, which returns a tuple of them.
    _original: Any = None  # What `program` was exported from, if that is a program too.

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

        from iree_bench.formats.torch import repairs, simplifying

        # Removes in-place operators. Turbine does so for a module, but not a program.
        program = exported.run_decompositions(aot.current_aot_decompositions())
        if self.works_around:
            program, made = repairs.repair(program, aot.current_aot_decompositions())
            self.repairs += [each for each in made if each not in self.repairs]
        if simplify:
            lacking = simplifying.lacking_decompositions(program)
            program = program.run_decompositions(aot.current_aot_decompositions() | lacking)
            simplifying.fold_constants(program)
            self.repairs += {simplifying.SUMMARY} - {*self.repairs}
        self.refuse_state(program)
        adapters.shorten_locations(program, self._original or exported)
        for summary, apply in adapters.REPAIRS.items() if self.works_around else ():
            if apply(program) and summary not in self.repairs:
                self.repairs.append(summary)
        return program

    def _convert(
        self, exported: dict[str, Any], mlir: Path, archive: Path | None, *, simplify: bool
    ) -> None:
        from iree.compiler import ir
        from iree.turbine import aot

        from iree_bench.formats.torch import parameters

        programs = {name: self._lowered(each, simplify=simplify) for name, each in exported.items()}
        if archive:
            parameters.externalize(programs.values(), archive)
        naming = adapters.named_locations() if self.names_layers else nullcontext()
        with adapters.weights_as_bits(), naming:
            declared = aot.CompiledModule.create_from_dict("module", programs)
            converted = declared(context=ir.Context(), import_to="import")
        parameters.zero_state(module := aot.CompiledModule.get_mlir_module(converted))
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

    def write_with_parameters(self, path: Path, flags: Sequence[str], archive: Path) -> None:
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
