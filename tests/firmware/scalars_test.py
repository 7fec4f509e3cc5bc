"""The one evaluator of MLIR's integers, against Python's own."""

import random
import types

import pytest

from iree_bench.firmware import scalars


def signed(x, bits):
    return x - (x >> bits - 1 << bits)


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


ON_UNSIGNED = {
    "addi": lambda a, b: a + b,
    "ceildivui": lambda a, b: -(-a // b),
    "divui": lambda a, b: a // b,
    "maxui": max,
    "muli": lambda a, b: a * b,
    "remui": lambda a, b: a % b,
    "subi": lambda a, b: a - b,
}
ON_SIGNED = {
    "ceildivsi": lambda a, b: -(-a // b),
    "divsi": truncated,
    "floordivsi": lambda a, b: a // b,
    "minsi": min,
    "remsi": lambda a, b: a - b * truncated(a, b),
}


class Integer(types.SimpleNamespace):
    def __str__(self):
        return f"i{self.width}"


@pytest.mark.parametrize("bits", [8, 32, 64])
@pytest.mark.parametrize("name", [*ON_UNSIGNED, *ON_SIGNED])
def test_it_equals_exact_arithmetic(name, bits):
    value, chance = types.SimpleNamespace(type=Integer(width=bits)), random.Random(bits)
    operation = types.SimpleNamespace(
        name=f"arith.{name}", attributes={}, operands=[value] * 2, results=[value]
    )
    edges = [1, 2, (1 << bits) - 1, 1 << bits - 1, (1 << bits - 1) - 1]
    for _ in range(200):
        a, b = (chance.choice([*edges, chance.randrange(1, 1 << bits)]) for _ in "ab")
        if name in ON_SIGNED:
            expected = ON_SIGNED[name](signed(a, bits), signed(b, bits))
        else:
            expected = ON_UNSIGNED[name](a, b)
        assert scalars.evaluate(operation, [a, b]) == expected % (1 << bits), (a, b)
