"""Turns a TensorFlow function into StableHLO, through XLA."""

from collections.abc import Sequence
from typing import Any

from jax.interpreters import mlir
from jaxlib.mlir import ir

from iree_bench.base.errors import UserError, shorten
from iree_bench.formats.xla import modules
from iree_bench.formats.xla.tensorflow.setup import tf


def _value_of(captured: Any, variables: Sequence[Any]) -> Any:
    if captured.dtype != tf.resource:
        return captured.numpy()
    return next(each for each in variables if each.handle is captured).numpy()


def _bind(main: Any, concrete: Any, input_count: int) -> None:
    """XLA makes arguments of the weights, which spares it the copies. This makes them constants."""
    block = main.regions[0].blocks[0]
    arguments = list(block.arguments)[input_count:]
    with ir.Location.unknown(), ir.InsertionPoint.at_block_begin(block):
        for argument, captured in zip(arguments, concrete.captured_inputs, strict=True):
            if list(argument.uses):
                values = _value_of(captured, concrete.variables)
                argument.replace_all_uses_with(mlir.ir_constant(values))
    for index in reversed(range(input_count, len(block.arguments))):
        block.erase_argument(index)
    bound = ir.FunctionType.get([argument.type for argument in block.arguments], main.type.results)
    main.attributes["function_type"] = ir.TypeAttr.get(bound)
    if "arg_attrs" in main.attributes:
        del main.attributes["arg_attrs"]


def to_stablehlo(
    function: Any, specs: Sequence[Any], name: str, *, names_layers: bool = False
) -> Any:
    """A module in which `function`, weights and all, is the public function `name`."""

    # Not a lambda, whose name could be that of a function in a loaded graph.
    @tf.function(jit_compile=True, autograph=False)  # type: ignore[untyped-decorator]
    def compiled(*inputs: Any) -> Any:
        return function(*inputs)

    # Given mere specs, XLA couldn't read a shape that is kept in a variable.
    zeros = [tf.zeros(spec.shape, spec.dtype) for spec in specs]
    try:
        # Only the bytecode has locations.
        stage = "stablehlo_serialized" if names_layers else "stablehlo"
        mlir = compiled.experimental_get_compiler_ir(*zeros)(stage=stage)
    except (ValueError, tf.errors.OpError) as error:
        raise UserError(
            f"XLA can't convert the model: {shorten(error)}",
            "Export it without that operator, or convert it to TFLite or ONNX.",
        ) from error
    concrete = compiled.get_concrete_function(*zeros)
    module = modules.parse(mlir if names_layers else mlir.encode())
    with module.context:
        main = modules.functions(module)["main"]
        if len(main.type.results) > len(concrete.outputs):
            raise UserError(
                f"{name} changes a variable, so no two runs would be the same.",
                "Export a function that has its state as an input and an output, and name those in"
                " state.",
            )
        _bind(main, concrete, len(specs))
    modules.make_entry(module, main, name)
    return module
