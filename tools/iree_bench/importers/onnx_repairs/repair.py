"""What a repair is."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import onnx

from iree_bench.importers import onnx_nodes
from iree_bench.importers.onnx_repairs.builder import Builder, Value
from iree_bench.importers.repairing import NotRepairable


@dataclasses.dataclass
class Node:
    """A node to be repaired."""

    proto: onnx.NodeProto
    op: Builder

    def __post_init__(self) -> None:
        self.attributes = onnx_nodes.attributes(self.proto)

    def get(self, attribute: str, default: Any = None) -> Any:
        return self.attributes.get(attribute, default)

    def optional(self, position: int) -> Value | None:
        name = "".join(self.proto.input[position : position + 1])
        return self.op.values[name] if name else None

    def __getitem__(self, position: int) -> Value:
        if (value := self.optional(position)) is None:
            raise NotRepairable(f"it leaves out its input {position}")
        return value

    @property
    def inputs(self) -> list[Value]:
        """Those that aren't left out."""
        return [self.op.values[name] for name in self.proto.input if name]

    def require(self, condition: object, otherwise: str) -> None:
        """Declines to repair the node, for the reason `otherwise`, unless the condition holds."""
        if not condition:
            raise NotRepairable(otherwise)


# The node's outputs. Any that is left out, or is None, must be one that the node doesn't give.
Outputs = Value | Sequence[Value | None]


@dataclasses.dataclass(frozen=True)
class Repair:
    build: Callable[[Node], Outputs]
    # The nodes that IREE accepts and then gets wrong. It is applied to others only if IREE's
    # compiler refuses one of their type, so that what works is left as it is.
    is_miscompiled: Callable[[Node], object] = lambda _: False
    summary: str = "rewritten with other operators"
