"""What a repair is."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from iree_bench.importers import repairing
from iree_bench.importers.repairing import NotRepairable
from iree_bench.importers.tflite_repairs.builder import Builder, Value

MAX_UNROLLED = repairing.MAX_UNROLLED


@dataclasses.dataclass
class Node:
    """An operator to be repaired."""

    operator: Any
    op: Builder
    # The latest value of each variable tensor, by its index. A repair may change it.
    state: dict[int, Value]

    @property
    def given_options(self) -> Any:
        """None if the operator leaves its options out."""
        return self.operator.builtinOptions or self.operator.builtinOptions2

    @property
    def options(self) -> Any:
        self.require(self.given_options, "it has no options")
        return self.given_options

    @property
    def name(self) -> str:
        return self.op.graph.operator_name(self.operator)

    def get(self, option: str) -> Any:
        """None if the operator leaves its options out."""
        return getattr(self.given_options, option, None)

    def optional(self, position: int) -> Value | None:
        index = [*self.operator.inputs, -1][min(position, len(self.operator.inputs))]
        return None if index < 0 else self.state.get(index, Value(self.op, index))

    def __getitem__(self, position: int) -> Value:
        if (value := self.optional(position)) is None:
            raise NotRepairable(f"it leaves out its input {position}")
        return value

    @property
    def inputs(self) -> list[Value]:
        """Those that aren't left out."""
        return [*filter(None, map(self.optional, range(len(self.operator.inputs))))]

    @property
    def output(self) -> Value:
        return Value(self.op, self.operator.outputs[0])

    def update(self, position: int, value: Value) -> None:
        """Assigns to the variable tensor that is this input."""
        self.state[self.operator.inputs[position]] = value

    def require(self, condition: object, otherwise: str) -> None:
        """Declines to repair the operator, for that reason, unless the condition holds."""
        if not condition:
            raise NotRepairable(otherwise)


@dataclasses.dataclass(frozen=True)
class Repair:
    # Gives the operator's outputs. One in float32 is quantized if the operator's is.
    build: Callable[[Node], Value | Sequence[Value]]
    is_needed: Callable[[Node], object] = lambda _: True
    summary: str = "rewritten with other operators"
