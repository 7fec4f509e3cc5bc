"""Reads and writes TOSA's operators, through the generic part of MLIR's bindings."""

from collections.abc import Sequence

import numpy as np
from iree.compiler import ir

from iree_bench.base.arrays import Array
from iree_bench.mlir import constants, walking
from iree_bench.mlir.walking import Operation, Value


def element(value: Value) -> str:
    return str(value.type.element_type)


def is_static(value: Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType) and value.type.has_static_shape


def constant_in(value: Value) -> Array | None:
    """A constant's values, or None if they are computed or stored outside the operator."""
    made_by = walking.producer(value, "tosa.const")
    values = None if made_by is None else constants.dense(made_by.attributes["values"])
    return None if values is None else np.broadcast_to(values, value.type.shape)


def create(name: str, operands: Sequence[Value], shape: Sequence[int], element_type: str) -> Value:
    result = ir.RankedTensorType.get(list(shape), ir.Type.parse(element_type))
    return ir.Operation.create(name, [result], list(operands)).result


def constant(array: Array) -> Value:
    values = ir.DenseElementsAttr.get(np.ascontiguousarray(array))
    return ir.Operation.create("tosa.const", [values.type], attributes={"values": values}).result


def reshape(value: Value, shape: Sequence[int]) -> Value:
    sizes = ir.Operation.create(
        "tosa.const_shape",
        [ir.Type.parse(f"!tosa.shape<{len(shape)}>")],
        attributes={
            "values": ir.Attribute.parse(f"dense<{[*shape]}> : tensor<{len(shape)}xindex>")
        },
    )
    return create("tosa.reshape", [value, sizes.result], shape, element(value))


def erase_unused_weights(module: Operation) -> None:
    for operation in reversed(walking.named(module, "tosa.cast", "tosa.const")):
        if not list(operation.result.uses):
            operation.erase()
