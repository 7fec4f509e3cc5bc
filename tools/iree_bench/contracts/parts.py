"""What an importer tells `bench diagnose` about the nodes of a model."""

import msgspec

from iree_bench.base.errors import shorten


class Node(msgspec.Struct, frozen=True):
    name: str
    operator: str

    def __str__(self) -> str:
        return f"{shorten(self.name)!r} ({self.operator})"


class Outline(msgspec.Struct):
    format: str
    # In the order in which they run. There are none if the format can't be cut into parts.
    nodes: list[Node] = []
    refusal: str | None = None  # Why the import refuses one of them.
    refused: Node | None = None


class PartFiles(msgspec.Struct):
    """Some of a model's nodes as a model of the same format, and the reference's inputs to them."""

    src: str
    data: list[str]
    input_data: list[str]


def location_label(index: int) -> str:
    """In a part of an MLIR model, a node's location starts with this. Dispatches show it."""
    return f"node {index}"
