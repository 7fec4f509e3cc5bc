"""Finds the tensors that more than one kernel will read."""

import collections
from collections.abc import Sequence

from iree_bench.mlir.walking import Value, producer, within
from iree_bench.presets.kernels import reading
from iree_bench.presets.kernels.reading import MlirOperation


def read_from_outside(operation: MlirOperation) -> set[Value]:
    """The operands that it reads, and the values from outside it that its regions use."""
    inner, read = [*within(operation)], [*operation.operands]
    if operation.name == "linalg.generic":
        arguments = operation.regions[0].blocks[0].arguments
        read = [value for value, each in zip(read, arguments, strict=True) if [*each.uses]]
    made = {result for each in inner for result in each.results}
    blocks = (block for each in inner for region in each.regions for block in region.blocks)
    made.update(argument for block in blocks for argument in block.arguments)
    return {*read, *(value for each in inner[1:] for value in each.operands)} - made


def pads_with_constant(pad: MlirOperation) -> bool:
    filler = producer([*pad.regions[0].blocks[0].operations][-1].operands[0])
    return filler is not None and filler.name == "arith.constant"


def _is_elementwise(operation: MlirOperation) -> bool:
    return reading.is_structured(operation) and not reading.reduced_dimensions(operation)


def shared_results(operations: Sequence[MlirOperation]) -> dict[Value, list[MlirOperation]]:
    """Each with its users. Elementwise users with one result, as in x * f(x), are one kernel."""
    users: dict[Value, list[int]] = collections.defaultdict(list)
    for number, operation in enumerate(operations):
        for value in {each for inner in within(operation) for each in inner.operands}:
            users[value].append(number)
    kernel_of: dict[int, int] = {}
    shared = {}
    for number, operation in reversed([*enumerate(operations)]):
        readers = [user for result in operation.results for user in users[result]]
        kernels = {kernel_of[user] for user in readers}
        joins = _is_elementwise(operation) and all(_is_elementwise(operations[x]) for x in readers)
        kernel_of[number] = min(kernels) if joins and len(kernels) == 1 else number
        if len(kernels) > 1:
            for result in operation.results:
                shared[result] = [operations[user] for user in users[result]]
    return shared
