"""What an importer tells `bench diagnose` about the nodes of a model."""

import msgspec

from iree_bench.base.errors import shorten


class Node(msgspec.Struct, frozen=True):
    name: str
    operator: str

    def __str__(self) -> str:
        return f"{shorten(self.name)!r} ({self.operator})"


def location_label(index: int) -> str:
    """In a part of an MLIR model, a node's location starts with this. Dispatches show it."""
    return f"node {index}"
