"""Finds operations. It works with IREE's bindings and with JAX's alike."""

from collections.abc import Iterator
from typing import Any, TypeAlias

Operation: TypeAlias = Any
Value: TypeAlias = Any


def children(operation: Operation) -> Iterator[Operation]:
    """The operations of its regions, without those inside them."""
    for region in operation.regions:
        for block in region.blocks:
            yield from (each.operation for each in block.operations)


def within(operation: Operation) -> Iterator[Operation]:
    """The operation, and all those in its regions."""
    yield operation
    for child in children(operation):
        yield from within(child)


def named(operation: Operation, *names: str) -> list[Operation]:
    """Those inside it. Inner ones come first, so that each can be replaced in turn."""
    found = []
    for child in children(operation):
        found += named(child, *names) + [child] * (child.name in names)
    return found


def producer(value: Value, *names: str) -> Operation | None:
    """None for a block's argument, or if there are names and it has none of them."""
    found = getattr(value.owner, "operation", None)
    return found if found is not None and (not names or found.name in names) else None


def replace(operation: Operation, result: Value) -> None:
    operation.result.replace_all_uses_with(result)
    operation.erase()
