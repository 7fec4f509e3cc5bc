"""Repairs the TOSA that the converter writes, where the TFLite graph has nothing to change."""

import re
from pathlib import Path
from typing import Any

from iree_bench.formats.tflite.graph import Graph
from iree_bench.mlir import constants, iree_wheel, walking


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
    walking.replace(constant, difference.result)


def _repair_biases(module: Any) -> bool:
    has_negative = False
    for bias in walking.named(module, "tosa.const"):
        is_bias = re.fullmatch(r"tensor<\d+xi48>", str(bias.result.type))
        values = constants.dense(bias.attributes["values"]) if is_bias else None
        if values is not None and values.min() < 0:
            _as_difference(bias, values.ravel().tolist())
            has_negative = True
    return has_negative


def _repair_outputs(module: Any) -> bool:
    """If uint8 outputs fold into one value, the converter shifts it from int8 once for each."""
    repeated = [
        each
        for each in walking.named(module, "tosa.rescale")
        if str(each.operands[0].type.element_type) == "ui8"
        and not each.attributes["input_unsigned"].value
    ]
    for each in repeated:
        walking.replace(each, each.operands[0])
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
        applied = [summary for summary, apply in repairs.items() if apply(module.operation)]
        iree_wheel.save(module, mlir)
    return applied
