"""The fused LSTM, RNN and SVDF operators, unrolled over their sequence in float32."""

from collections.abc import Callable

import numpy as np

from iree_bench.formats import repairing
from iree_bench.formats.repairing import MAX_UNROLLED, Repair, always
from iree_bench.formats.tflite.repairs.builder import Value
from iree_bench.formats.tflite.repairs.node import Node

# Takes one step's input, updates the state, and gives the output.
_Cell = Callable[[Value], Value]

_LSTM_WEIGHT_COUNT = 17  # For one direction.
_LAYER_NORM = 20  # Where its four weights start, in an LSTM that has one direction.
_INT16_STEPS = 1 << 15
_GATE_LIMIT = 8  # 12 of its 16 bits are the fraction.


def _real(node: Node, position: int) -> Value | None:
    value = node.optional(position)
    return value and value.real


def _clipped(x: Value, limit: float) -> Value:
    return x.maximum(-limit).minimum(limit) if limit > 0 else x


def _stored(x: Value, variable: Value) -> Value:
    """As a variable holds it, which rounds and saturates if the variable is quantized."""
    return x.builder.emit("QUANTIZE", [x], x.shape, variable) if variable.is_quantized else x


def _normalized(x: Value) -> Value:
    centred = x - x.reduce("MEAN", 1)
    return centred * ((centred * centred).reduce("MEAN", 1) + 1e-8).apply("RSQRT")


def _lstm(node: Node, first: int, state: int, norms: int | None = None) -> _Cell:
    """The arguments are positions among the operator's inputs."""
    weights = [_real(node, first + i) for i in range(_LSTM_WEIGHT_COUNT)]
    # Each has the input gate, the forget gate, the cell's update and the output gate.
    fed, recurrent, biases = weights[0:4], weights[4:8], weights[11:15]
    peepholes = [*weights[8:10], None, weights[10]]
    scales = [_real(node, norms + i) if norms else None for i in range(4)]
    projection, projection_bias = weights[15:]
    activation = node.options.fusedActivationFunction

    # The integer kernel keeps each gate in 16 bits, and its sums saturate there.
    variables = [Value(node.op, node.stored.inputs[state + i]) for i in range(2)]
    is_integer = variables[1].is_quantized
    limit = _GATE_LIMIT * is_integer

    def sum_limit(index: int) -> float:
        if not (is_integer and scales[index]):
            return limit
        return node.op.graph.scale(node.stored.intermediates[index]) * _INT16_STEPS

    def step(x: Value) -> Value:
        hidden, cell = (node[state + i].real.reshape(x.shape[0], -1) for i in range(2))

        def gate(index: int, seen: Value) -> Value:
            own, again, bias = fed[index], recurrent[index], biases[index]
            assert own and again and bias  # noqa: PT018
            terms = [hidden * again if again.rank == 1 else hidden.dense(again)]
            terms += [seen * peepholes[index]] if peepholes[index] else []
            total = _clipped(
                x.dense(own) if scales[index] else x.dense(own) + bias, sum_limit(index)
            )
            for term in terms:
                total = _clipped(total + term, sum_limit(index))
            if scales[index]:
                return _clipped(_normalized(total) * scales[index] + bias, limit)
            return total

        forget = gate(1, cell).apply("LOGISTIC")
        admit = gate(0, cell).apply("LOGISTIC") if fed[0] else 1 - forget
        cell = forget * cell + admit * gate(2, cell).activated(activation)
        node.update(state + 1, _stored(_clipped(cell, node.options.cellClip), variables[1]))
        cell = node[state + 1].real
        y = gate(3, cell).apply("LOGISTIC") * cell.activated(activation)
        if projection:
            y = y.dense(projection) + projection_bias if projection_bias else y.dense(projection)
            y = _clipped(y, node.options.projClip)
        node.update(state, _stored(y, variables[0]))
        return node[state].real

    return step


def _rnn(node: Node, first: int) -> _Cell:
    fed, recurrent, bias = (node[first + i].real for i in range(3))

    def step(x: Value) -> Value:
        total = x.dense(fed) + node[first + 3].real.dense(recurrent) + bias
        node.update(first + 3, y := total.activated(node.options.fusedActivationFunction))
        return y

    return step


def _sequence(node: Node, cell: _Cell, *, backwards: bool = False) -> Value:
    x, axis = node[0].real, 0 if node.options.timeMajor else 1
    steps = range(x.shape[axis])
    node.require(len(steps) <= MAX_UNROLLED, repairing.TOO_MANY_STEPS)
    outputs = {step: cell(x.at(step, axis)) for step in (steps[::-1] if backwards else steps)}
    return node.op.stack([outputs[step] for step in steps], axis)


def _both_ways(node: Node, forward: _Cell, backward: _Cell, auxiliary: int) -> list[Value]:
    node.require(not node.optional(auxiliary), "it has an auxiliary input")
    outputs = [_sequence(node, forward), _sequence(node, backward, backwards=True)]
    return [node.op.concatenate(outputs, 2)] if node.options.mergeOutputs else outputs


def _lstm_step(node: Node) -> Value:
    node.require(len(node.stored.inputs) >= _LAYER_NORM, "it uses the basic kernel")
    return _lstm(node, 1, 18, _LAYER_NORM)(node[0].real)


def _svdf(node: Node) -> Value:
    x, features, times = (node[i].real for i in range(3))
    batch, (filters, memory) = x.shape[0], times.shape
    past = node[4].real.reshape(batch, filters, memory).slice(2, 1, memory)
    history = node.op.concatenate([past, x.dense(features).reshape(batch, filters, 1)], 2)
    node.update(4, history)
    y = (history * times).reshape(batch, -1, node.options.rank * memory).reduce("SUM", 2)
    y = y.reshape(batch, -1) + (_real(node, 3) or np.zeros(1))
    # The quantized kernel ignores the activation.
    return y if node.output.is_quantized else y.activated(node.options.fusedActivationFunction)


_BUILDERS: dict[str, Callable[[Node], Value | list[Value]]] = {
    "BIDIRECTIONAL_SEQUENCE_LSTM": lambda node: _both_ways(
        node, _lstm(node, 1, 35), _lstm(node, 18, 37), 39
    ),
    "BIDIRECTIONAL_SEQUENCE_RNN": lambda node: _both_ways(node, _rnn(node, 1), _rnn(node, 5), 9),
    "LSTM": _lstm_step,
    "RNN": lambda node: _rnn(node, 1)(node[0].real),
    "SVDF": _svdf,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": lambda node: _sequence(node, _lstm(node, 1, 18, _LAYER_NORM)),
    "UNIDIRECTIONAL_SEQUENCE_RNN": lambda node: _sequence(node, _rnn(node, 1)),
}

REPAIRS = [
    (name, Repair(build, always, summary="unrolled in float32"))
    for name, build in _BUILDERS.items()
]
