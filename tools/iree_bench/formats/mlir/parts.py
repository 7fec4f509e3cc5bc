"""Cuts some operations out of an MLIR function. All of this needs a current context."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from iree.compiler import ir, passmanager

from iree_bench.contracts.parts import Node, location_label
from iree_bench.mlir import walking


def _is_tensor(value: Any) -> bool:
    return str(value.type).startswith(("tensor<", "!torch.vtensor<"))


def _operands(operation: Any) -> Iterator[Any]:
    """Its own, and those of the operations in its regions."""
    return (operand for each in walking.within(operation) for operand in each.operands)


class Function:
    """The entry function of a module of its own, which this changes."""

    def __init__(self, bytecode: bytes, name: str) -> None:
        self.module = ir.Module.parse(bytecode)
        passmanager.PassManager.parse("builtin.module(inline{default-pipeline=})").run(
            self.module.operation
        )
        self._function = ir.SymbolTable(self.module.operation)[name]
        self._block = self._function.regions[0].blocks[0]
        # The tensors that depend on the arguments, and the operations that compute them.
        self.tensors, self._computing = list(self._block.arguments), []
        dependent = set(self.tensors)
        for operation in self._block.operations:
            if not dependent.isdisjoint(_operands(operation)):
                dependent.update(operation.results)
                if tensors := [*filter(_is_tensor, operation.results)]:
                    self.tensors += tensors
                    self._computing.append(operation)

    def nodes(self) -> list[Node]:
        def place(operation: Any) -> str:
            return str(operation.location).removeprefix("loc(").removesuffix(")").replace('"', "")

        return [Node(place(each), each.operation.name) for each in self._computing]

    def boundary(self, nodes: range) -> tuple[list[int], list[int]]:
        """The positions in `tensors` of these nodes' inputs and outputs."""
        own = self._computing[nodes.start : nodes.stop]
        results = {result for each in own for result in each.results}
        earlier = {result for each in self._computing[: nodes.start] for result in each.results}
        earlier.update(self._block.arguments)
        later = self._needed([*self._block.operations][-1].operands, results)
        outputs = [i for i, each in enumerate(self.tensors) if each in results and each in later]
        read = self._needed([self.tensors[i] for i in outputs], earlier)
        return [
            i for i, each in enumerate(self.tensors) if each in earlier and each in read
        ], outputs

    def _needed(self, values: Sequence[Any], given: set[Any]) -> set[Any]:
        """What these values are computed from, as far back as the given tensors."""
        needed, ends = set(values), set(filter(_is_tensor, given))
        for operation in reversed([*self._block.operations]):
            if any(each in needed and each not in ends for each in operation.results):
                needed.update(_operands(operation))
        return needed

    def cut(self, inputs: Sequence[int], outputs: Sequence[int]) -> bytes:
        """Makes the function take and return these of `tensors`, and gives its bytecode."""
        for index, operation in enumerate(self._computing):
            operation.location = ir.Location.name(location_label(index), operation.location)
        old_count, (*body, terminator) = len(self._block.arguments), self._block.operations
        with self._function.location, ir.InsertionPoint(terminator):
            ir.Operation.create(
                terminator.operation.name, operands=[self.tensors[i] for i in outputs]
            )
        terminator.erase()
        types = [[self.tensors[i].type for i in ends] for ends in (inputs, outputs)]
        for value in (self.tensors[i] for i in inputs):
            value.replace_all_uses_with(
                self._block.add_argument(value.type, self._function.location)
            )
        for operation in reversed(body):
            if not any(list(each.uses) for each in operation.results):
                operation.erase()
        for _ in range(old_count):
            self._block.erase_argument(0)
        attributes = self._function.attributes
        attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
        for name in ("arg_attrs", "res_attrs", "iree.reflection", "tied_operands"):
            if name in attributes:
                del attributes[name]
        self.module.operation.write_bytecode(bytecode := io.BytesIO())
        return bytecode.getvalue()
