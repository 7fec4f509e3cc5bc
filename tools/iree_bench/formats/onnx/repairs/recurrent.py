"""RNN, GRU and LSTM, unrolled over their sequence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.onnx.repairs.control_flow import stack
from iree_bench.formats.repairing import MAX_UNROLLED, TOO_MANY_STEPS, Repair

_DEFAULT_ACTIVATIONS = {
    "GRU": ["Sigmoid", "Tanh"],
    "LSTM": ["Sigmoid", "Tanh", "Tanh"],
    "RNN": ["Tanh"],
}


class _Direction(NamedTuple):
    """The weights and the activations of one direction."""

    node: Node
    number: int
    recurrence: Value
    recurrence_bias: Value

    def activate(self, which: int, x: Value, *, clips: bool = True) -> Value:
        defaults, op = _DEFAULT_ACTIVATIONS[self.node.op_type], self.node.op
        name = self.node.get("activations", defaults * 2)[self.number * len(defaults) + which]
        self.node.require(
            name in ("Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"),
            f"it has the activation {name}",
        )
        if clips and (limit := self.node.get("clip")):
            x = op.Min(op.Max(x, -limit), limit)
        return op.emit(name, [x])[0]


# From the input's share of the gates and the state, the next state. Its first part is the output.
_Cell = Callable[[_Direction, Value, list[Value]], list[Value]]


def _rnn(own: _Direction, fed: Value, state: list[Value]) -> list[Value]:
    return [own.activate(0, fed + state[0] @ own.recurrence + own.recurrence_bias)]


def _gru(own: _Direction, fed: Value, state: list[Value]) -> list[Value]:
    (hidden,), inputs = state, fed.split(1, 3)
    recurrent = (hidden @ own.recurrence + own.recurrence_bias).split(1, 3)
    update, reset = (own.activate(0, inputs[i] + recurrent[i]) for i in range(2))
    if own.node.get("linear_before_reset"):
        kept = reset * recurrent[2]
    else:
        kept = (reset * hidden) @ own.recurrence.split(1, 3)[2] + own.recurrence_bias.split(0, 3)[2]
    return [(1 - update) * own.activate(1, inputs[2] + kept) + update * hidden]


def _lstm(own: _Direction, fed: Value, state: list[Value]) -> list[Value]:
    (hidden, cell), peepholes = state, own.node.optional(7)
    sums = (fed + hidden @ own.recurrence + own.recurrence_bias).split(1, 4)

    def gate(index: int, seen: Value) -> Value:
        weights = peepholes and peepholes.at(own.number).split(0, 3)[index]
        return own.activate(0, sums[index] + weights * seen if weights else sums[index])

    admit = gate(0, cell)
    forget = 1 - admit if own.node.get("input_forget") else gate(2, cell)
    cell = forget * cell + admit * own.activate(1, sums[3])
    return [gate(1, cell) * own.activate(2, cell, clips=False), cell]


def _one_direction(node: Node, cell: _Cell, number: int) -> list[Value]:
    """Every step's output, and then the last state."""
    op, batch_first, lengths = node.op, node.get("layout", 0), node.optional(4)
    x = node[0].transpose(1, 0, 2) if batch_first else node[0]
    (steps, batch, _), (_, gates, size) = x.shape, node[2].shape
    node.require(steps <= MAX_UNROLLED, TOO_MANY_STEPS)
    biases = node[3].at(number) if node.optional(3) else op.constant(np.zeros(2 * gates), x.dtype)
    input_bias, recurrence_bias = biases.split(0, 2)
    own = _Direction(node, number, node[2].at(number).transpose(1, 0), recurrence_bias)
    fed = x @ node[1].at(number).transpose(1, 0) + input_bias
    zeros = op.constant(np.zeros((batch, size)), x.dtype)
    state = [
        node[i].at(number, batch_first) if node.optional(i) else zeros
        for i in ((5, 6) if cell is _lstm else (5,))
    ]
    outputs, is_backward = {}, number == 1 or node.get("direction") == "reverse"
    for step in range(steps)[:: -1 if is_backward else 1]:
        following = cell(own, fed.at(step), state)
        outputs[step] = following[0]
        if lengths:
            is_real = lengths.reshape(batch, 1) > step
            outputs[step] = op.Where(is_real, following[0], 0)
            following = [op.Where(is_real, *pair) for pair in zip(following, state, strict=True)]
        state = following
    return [stack([outputs[step] for step in range(steps)], batch_first), *state]


def _unrolled(cell: _Cell) -> Repair:
    def build(node: Node) -> list[Value]:
        directions = [_one_direction(node, cell, number) for number in range(node[1].shape[0])]
        outputs, *states = zip(*directions, strict=True)
        batch_first = node.get("layout", 0)
        return [stack(outputs, 1 + batch_first), *(stack(each, batch_first) for each in states)]

    # IREE ignores these.
    def has_extras(node: Node) -> object:
        extras = node.optional(4), node.optional(7), node.get("clip"), node.get("input_forget")
        return any(extras)

    return Repair(build, has_extras, "unrolled")


REPAIRS = {"GRU": _unrolled(_gru), "LSTM": _unrolled(_lstm), "RNN": _unrolled(_rnn)}
