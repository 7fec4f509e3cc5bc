"""Repairs the TOSA of a model with 16-bit activations, whose biases have 48 bits."""

import re
from pathlib import Path
from typing import Any

from iree_bench.tables.formats import PORTABLE_BYTECODE_VERSION


def _elements(constant: Any) -> list[int]:
    """The bindings can't read 48-bit integers, but they can print them."""
    text = str(constant.attributes["values"]).partition(">")[0]
    if hexadecimal := re.search(r'"0x(\w+)"', text):
        data = bytes.fromhex(hexadecimal[1])
        return [
            int.from_bytes(data[i : i + 6], "little", signed=True) for i in range(0, len(data), 6)
        ]
    return [*map(int, re.findall(r"-?\d+", text))]


def _as_difference(constant: Any, elements: list[int]) -> None:
    """IREE widens a 48-bit constant as if it had no sign, so both terms are positive."""
    from iree.compiler import ir

    type_ = constant.result.type

    def term(sign: int) -> Any:
        values = [max(sign * each, 0) for each in elements]
        attribute = ir.Attribute.parse(
            f"dense<{values if len(values) > 1 else values[0]}> : {type_}"
        )
        return ir.Operation.create("tosa.const", [type_], attributes={"values": attribute}).result

    with constant.location, ir.InsertionPoint(constant):
        # Without the barrier, the difference would be folded into a constant again.
        negative = ir.Operation.create("util.optimization_barrier", [type_], [term(-1)]).result
        difference = ir.Operation.create("arith.subi", [type_], [term(1), negative])
    constant.result.replace_all_uses_with(difference.result)
    constant.erase()


def repair(mlir: Path) -> list[str]:
    """Rewrites the file in place, and says what changed."""
    from iree.compiler import ir  # Only here, since few models need it.

    with ir.Context():
        module, biases = ir.Module.parse(mlir.read_bytes()), []

        def note(op: Any) -> Any:
            if op.name == "tosa.const" and re.fullmatch(r"tensor<\d+xi48>", str(op.result.type)):
                biases.append((op, _elements(op)))
            return ir.WalkResult.ADVANCE

        module.operation.walk(note)
        negative = [(op, elements) for op, elements in biases if min(elements) < 0]
        for each in negative:
            _as_difference(*each)
        with mlir.open("wb") as file:
            module.operation.write_bytecode(file, desired_version=PORTABLE_BYTECODE_VERSION)
    return ["Negative 48-bit biases: written as differences"] if negative else []
