"""An operator that may need a repair. Its output is quantized, if a repair gives it in float32."""

from typing import Any

from iree_bench.formats import repairing
from iree_bench.formats.tflite.repairs.builder import Builder, Value


class Node(repairing.Node[Value]):
    def __init__(self, stored: Any, op: Builder, state: dict[int, Value]) -> None:
        """`state` has the latest value of each variable tensor, by its index."""
        self.stored, self.op, self.state = stored, op, state
        self.operator = op.graph.operator_name(stored)
        self.given_options = stored.builtinOptions or stored.builtinOptions2  # It may be None.
        self._read_inputs()

    def _read_inputs(self) -> None:
        indices = self.stored.inputs or []
        self.given = [None if i < 0 else self.state.get(i, Value(self.op, i)) for i in indices]

    @property
    def options(self) -> Any:
        self.require(self.given_options, "it has no options")
        return self.given_options

    def get(self, option: str) -> Any:
        """None if the operator leaves its options out."""
        return getattr(self.given_options, option, None)

    @property
    def output(self) -> Value:
        return Value(self.op, self.stored.outputs[0])

    def update(self, position: int, value: Value) -> None:
        """Assigns to the variable tensor that is this input."""
        self.state[self.stored.inputs[position]] = value
        self._read_inputs()
