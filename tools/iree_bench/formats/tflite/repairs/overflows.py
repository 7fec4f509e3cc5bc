"""Operators that IREE gets right on most inputs, and wrong on large ones or at a tie."""

import numpy as np

from iree_bench.formats import formulas
from iree_bench.formats.repairing import Repair
from iree_bench.formats.tflite.repairs.builder import Value
from iree_bench.formats.tflite.repairs.node import Node


def _log_softmax(node: Node) -> Value:
    """The converter takes the exponential of the inputs as they are."""
    shifted = node[0] - node[0].reduce("REDUCE_MAX", -1)
    return shifted - shifted.apply("EXP").reduce("SUM", -1).apply("LOG")


def _is_wrong_power(node: Node) -> bool:
    base, exponent = (node.op.graph.contents(each.tensor) for each in node.inputs)
    return _is_float(node) and formulas.may_lose_sign(base, exponent)


def _floored_quotient(node: Node) -> Value:
    """The converter's can be one out.

    For floats it multiplies by a reciprocal. For integers it takes the sign from a product, which
    overflows.
    """
    op, x, y = node.op, node[0], node[1]
    guess = (x / y).apply("FLOOR") if _is_float(node) else x / y

    def is_too_large(quotient: Value) -> Value:
        rest = x - quotient * y
        return op.where(y < 0, 0 - rest, rest) < 0

    at_least = op.where(is_too_large(guess + 1), guess, guess + 1) if _is_float(node) else guess
    return op.where(is_too_large(guess), guess - 1, at_least)


def _is_float(node: Node) -> bool:
    return node[0].dtype.kind == "f"


def _is_plain_number(node: Node) -> bool:
    return _is_float(node) or node[0].dtype == np.int32


REPAIRS = [
    ("FLOOR_DIV", Repair(_floored_quotient, _is_plain_number)),
    (
        "FLOOR_MOD",
        Repair(lambda node: node[0] - _floored_quotient(node) * node[1], _is_plain_number),
    ),
    ("LOG_SOFTMAX", Repair(_log_softmax, _is_float)),
    ("POW", Repair(lambda node: formulas.power(node[0].combine, *node.inputs), _is_wrong_power)),
    # The converter rounds a tie up.
    ("ROUND", Repair(lambda node: formulas.round_to_even(node[0].combine, node[0]), _is_float)),
]
