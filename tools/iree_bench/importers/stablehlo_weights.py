"""Perturbs the constants of a StableHLO module."""

from typing import Any

import numpy as np
from jaxlib.mlir import ir

from iree_bench.check import perturbation


def perturbed(module: Any, perturb: perturbation.Perturber) -> Any:
    """A copy of the module. It shares the constants that don't change."""

    def visit(operation: Any) -> Any:
        if operation.name == "stablehlo.constant":
            value = operation.attributes["value"]
            # numpy can't read bfloat16, nor values that are stored as a resource.
            if (
                isinstance(value, ir.DenseFPElementsAttr)
                and not value.is_splat
                and str(value.type.element_type) in ("f16", "f32", "f64")
                and perturbation.is_weight(value.type.shape)
            ):
                operation.attributes["value"] = ir.DenseElementsAttr.get(perturb(np.array(value)))
        return ir.WalkResult.ADVANCE

    with module.context, ir.Location.unknown():
        copy = ir.Module.create()
        for function in module.body.operations:
            with ir.InsertionPoint(copy.body):
                function.operation.clone()
        copy.operation.walk(visit)
    return copy
