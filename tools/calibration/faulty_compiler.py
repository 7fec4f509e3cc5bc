"""iree-compile, but it gets one node of a TFLite or ONNX model wrong, wherever it meets it."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from iree.compiler import ir

from iree_bench.mlir import iree_wheel
from iree_bench.mlir.walking import Operation, named

# The activations of the quantized TFLite model, and those of the float ONNX model.
_HARMABLE = re.compile(r"tensor<.*xi8>|!torch.vtensor<\[.+\],f32>")


def last_operations(module: Operation) -> dict[str, Operation]:
    """Of each node that can be harmed, by its name."""
    (function,) = named(module, "func.func")
    block, found = function.regions[0].blocks[0], {}
    dependent = set(block.arguments)
    for each in block.operations:
        if each.results and not dependent.isdisjoint(each.operands):
            dependent.update(each.results)
            name = re.fullmatch(r'loc\("(.*?)"[)(].*', str(each.location))
            if name and _HARMABLE.fullmatch(str(each.results[0].type)):
                found[name[1]] = each.operation
    return found


def _harm(operation: Operation) -> None:
    """Reverses the result's channels in TOSA, and negates it in ONNX."""
    result = operation.results[0]
    if operation.name.startswith("tosa."):
        axis = ir.IntegerAttr.get(ir.IntegerType.get_signless(32), result.type.rank - 1)
        name, attributes = "tosa.reverse", {"axis": axis}
    else:
        name, attributes = "torch.operator", {"name": ir.StringAttr.get("onnx.Neg")}
    wrong = ir.Operation.create(
        name, [result.type], [result], attributes, ip=ir.InsertionPoint.after(operation)
    )
    result.replace_all_uses_except(wrong.result, wrong)


def main(node: str, first: str, *rest: str) -> int:
    with tempfile.TemporaryDirectory() as scratch, ir.Context(), ir.Location.unknown():
        if Path(first).is_file():
            module = ir.Module.parse(Path(first).read_bytes())
            if operation := last_operations(module.operation).get(node):
                _harm(operation)
                with Path(first := f"{scratch}/harmed.mlirbc").open("wb") as file:
                    module.operation.write_bytecode(file)
        return subprocess.call([iree_wheel.compiler_tool("iree-compile"), first, *rest])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
