"""PyTorch: a .pt2 file, or a script."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from iree_bench.base import signature
from iree_bench.base.errors import UserError
from iree_bench.base.signature import Signature, Tensor, TensorType
from iree_bench.formats import refusals, script
from iree_bench.formats.model import Ends, package_version
from iree_bench.formats.torch import adapters
from iree_bench.formats.torch.model import ENTRY, TorchModel, describe, zeros

_VIEWS = "_to_copy clone flatten reshape slice squeeze to unsqueeze view"
_KEEPS_VALUES = {getattr(torch.ops.aten, name) for name in _VIEWS.split()}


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


class PytorchModel(TorchModel):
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
        tables = {node.name: min(sizes) for node in nodes if (sizes := list(_table_sizes(node)))}
        self.ends = Ends(table_sizes=tables)
        self._original = program
        self._flat = _Flat(model, program.example_inputs)
        shapes = [x.shape for x in pytree.tree_leaves(program.example_inputs) if torch.is_tensor(x)]
        self.program = self.export(self._flat, zeros(inputs, shapes), inputs)
        results = self.program.graph.output_node().args[0]
        outputs = [describe(f"output{i}", node.meta["val"]) for i, node in enumerate(results)]
        self.signature = Signature(ENTRY, inputs, outputs)

    def _from_script(self) -> tuple[Any, Any]:
        torch.manual_seed(0)
        model, examples = script.load(self.source, self.declaration.entry_function, self.scratch)
        if not isinstance(model, torch.nn.Module):
            raise UserError(
                f"{self.source.name} gives a {type(model).__name__}.", "Return a torch.nn.Module."
            )
        return model, self.export(model.eval(), examples)

    def _from_file(self) -> tuple[Any, Any]:
        signature.choose_function(self.declaration.entry_function, [ENTRY])
        program = adapters.load(self.source)
        return program.module(), program
