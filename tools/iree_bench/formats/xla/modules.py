"""Reads, edits and writes StableHLO with JAX's MLIR, which unlike IREE's can make it portable."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.interpreters import mlir
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import stablehlo

from iree_bench.base.errors import UserError, shorten
from iree_bench.base.signature import TensorType
from iree_bench.check import perturbation
from iree_bench.formats import refusals
from iree_bench.mlir import constants, unreadable, walking
from iree_bench.tables.formats import PORTABLE_STABLEHLO

# Old enough for every IREE 3 to read.
_VERSION = "1.8.0"

stablehlo.register_stablehlo_passes()


def _apply(module: Any, *passes: str) -> None:
    pipeline = f"builtin.module({','.join(passes)})"
    passmanager.PassManager.parse(pipeline, module.context).run(module.operation)


def parse(data: bytes) -> Any:
    """Reads a portable artifact, bytecode or text. Raises ir.MLIRError."""
    module = ir.Module.parse(data, mlir.make_ir_context())
    if re.match(PORTABLE_STABLEHLO, data, re.DOTALL):
        version = stablehlo.get_current_version()
        _apply(module, f"vhlo-to-version{{target={version}}}", "vhlo-legalize-to-stablehlo")
    return module


def versions() -> list[str]:
    """Those of StableHLO and of MLIR, as bytecode names its producer."""
    portable = f"StableHLO_v{stablehlo.get_current_version()}"
    return [portable, unreadable.producer_of(parse(b""))]


def functions(module: Any) -> dict[str, Any]:
    return {op.name.value: op for op in module.body.operations if op.operation.name == "func.func"}


def is_public(function: Any) -> bool:
    return function.sym_visibility is None or function.sym_visibility.value == "public"


def make_entry(module: Any, function: Any, name: str) -> None:
    """Keeps only `function`, as `name`, and what it calls."""
    with module.context:
        for other_name, other in functions(module).items():
            visibility = "public" if other == function else "private"
            other.attributes["sym_visibility"] = ir.StringAttr.get(visibility)
            if other_name == name and other != function:
                _rename(module, other, f"{name}.shadowed")
        _rename(module, function, name)
    _apply(module, "symbol-dce")


def _rename(module: Any, function: Any, name: str) -> None:
    ir.SymbolTable.replace_all_symbol_uses(function.name.value, name, module.operation)
    ir.SymbolTable.set_symbol_name(function, name)


def fix_shapes(module: Any, inputs: Sequence[TensorType]) -> None:
    """Gives the entry function these types, and everything else the shapes that follow."""
    types = ",".join(f"tensor<{type_}>" for type_ in inputs)
    try:
        _apply(
            module,
            f"stablehlo-refine-arguments{{types='{types}'}}",
            "stablehlo-refine-shapes",
            "func.func(stablehlo-canonicalize-dynamism,stablehlo-check-shape-assertions)",
        )
    except ir.MLIRError as error:
        raise refusals.wrong_inputs(error) from error


def _keep_only_name(operation: Any) -> Any:
    """A profile shows the name, which is a layer's. The rest of a location has paths."""
    location = operation.location
    while isinstance(location, ir.FusedLoc | ir.CallSiteLoc):
        location = location.locations[0] if isinstance(location, ir.FusedLoc) else location.callee
    # JAX puts an operator's type, which ends with a colon, around its name.
    while isinstance(location, ir.NameLoc) and location.name_str.endswith(":"):
        location = location.child_loc
    is_named = isinstance(location, ir.NameLoc) and operation.name.startswith("stablehlo.")
    operation.location = ir.Location.name(location.name_str) if is_named else ir.Location.unknown()
    for region in operation.regions:
        for block in region:
            for argument in block.arguments:
                argument.set_location(ir.Location.unknown())
    return ir.WalkResult.ADVANCE


def serialize(module: Any, *, names_layers: bool = False) -> bytes:
    """A portable artifact that holds no path of this machine. It uses the module up."""
    # TensorFlow puts a counter in the name, and the runtime has no use for the rest.
    for attribute in list(module.operation.attributes):
        del module.operation.attributes[attribute]
    try:
        _apply(module, "func.func(chlo-legalize-to-stablehlo)")
        if names_layers:
            with module.context:
                module.operation.walk(_keep_only_name)
        else:
            _apply(module, "strip-debuginfo")
        with module.context.attach_diagnostic_handler(lambda _: True):
            return bytes(stablehlo.serialize_portable_artifact(module, _VERSION))
    except (ir.MLIRError, ValueError) as error:
        raise UserError(
            f"The model has operators that StableHLO {_VERSION} lacks ({shorten(error)}).",
            'If it is MLIR in other dialects, set format = "mlir".',
        ) from error


def copied(module: Any) -> Any:
    """The copy shares the constants' values."""
    with module.context, ir.Location.unknown():
        copy = ir.Module.create()
        for function in module.body.operations:
            with ir.InsertionPoint(copy.body):
                function.operation.clone()
    return copy


def perturbed(module: Any, perturb: perturbation.Perturber) -> Any:
    copy = copied(module)
    with copy.context:
        for constant in walking.named(copy.operation, "stablehlo.constant"):
            values = constants.dense(constant.attributes["value"])
            if (
                values is not None
                and values.dtype.kind == "f"
                and perturbation.is_weight(values.shape)
            ):
                constant.attributes["value"] = ir.DenseElementsAttr.get(perturb(np.array(values)))
    return copy
