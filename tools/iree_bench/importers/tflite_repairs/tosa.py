"""Repairs the TOSA that the converter writes, where the TFLite graph has nothing to change."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from iree_bench.importers.tflite_graph import Graph
from iree_bench.tables.formats import PORTABLE_BYTECODE_VERSION


def _operations(module: Any) -> list[Any]:
    from iree.compiler import ir

    found = []

    def note(operation: Any) -> Any:
        found.append(operation)
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    return found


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


def _repair_biases(operations: Sequence[Any]) -> bool:
    constants = (each for each in operations if each.name == "tosa.const")
    biases = (x for x in constants if re.fullmatch(r"tensor<\d+xi48>", str(x.result.type)))
    negative = [(bias, elements) for bias in biases if min(elements := _elements(bias)) < 0]
    for each in negative:
        _as_difference(*each)
    return bool(negative)


def _repair_outputs(operations: Sequence[Any]) -> bool:
    """If uint8 outputs fold into one value, the converter shifts it from int8 once for each."""
    repeated = [
        each
        for each in operations
        if each.name == "tosa.rescale"
        and str(each.operands[0].type.element_type) == "ui8"
        and not each.attributes["input_unsigned"].value
    ]
    for each in repeated:
        each.result.replace_all_uses_with(each.operands[0])
        each.erase()
    return bool(repeated)


def repair(graph: Graph, mlir: Path) -> list[str]:
    """Rewrites the graph's converted file in place, and says what changed."""
    repairs = {}
    if graph.has_type("INT16"):
        repairs["Negative 48-bit biases: written as differences"] = _repair_biases
    if graph.has_type("UINT8") and len(graph.main.outputs) > 1:
        repairs["Equal uint8 outputs: converted from int8 only once"] = _repair_outputs
    if not repairs:
        return []
    from iree.compiler import ir  # Only here, since few models need it.

    with ir.Context():
        module = ir.Module.parse(mlir.read_bytes())
        applied = [summary for summary, apply in repairs.items() if apply(_operations(module))]
        with mlir.open("wb") as file:
            module.operation.write_bytecode(file, desired_version=PORTABLE_BYTECODE_VERSION)
    return applied
