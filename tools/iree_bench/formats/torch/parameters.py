"""Keeps a PyTorch program's weights out of its MLIR, so that they are only ever copied once."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from iree.compiler import ir
from iree.turbine import aot
from iree.turbine.aot.tensor_traits import ExternalTensorTrait

from iree_bench.base import files
from iree_bench.mlir.parameters import MIN_BYTES, SCOPE


def _weights(program: Any) -> Iterator[tuple[str, Any]]:
    """Those that it reads and never changes."""
    known, signature = program.state_dict | program.constants, program.graph_signature
    read = {node.name for node in program.graph.find_nodes(op="placeholder") if node.users}
    changed = {*signature.buffers_to_mutate.values()}
    for spec in signature.input_specs:
        if spec.arg.name in read and spec.target in known and spec.target not in changed:
            yield spec.target, known[spec.target]


def externalize(programs: Iterable[Any], archive: Path) -> None:
    """Writes the large weights, and marks them for Turbine to refer to by name."""
    builder, added = aot.ParameterArchiveBuilder(), set()
    for program in programs:
        for target, tensor in _weights(program):
            is_weight = tensor.is_floating_point() or tensor.itemsize == 1
            if is_weight and tensor.nbytes >= MIN_BYTES and id(tensor) not in added:
                added.add(id(tensor))
                name = target.removeprefix("model.")
                ExternalTensorTrait(external_scope=SCOPE, external_name=name).set(tensor)
                builder.add_tensor(name, tensor.detach().contiguous())
    with files.replacing(archive) as partial:
        builder.save(partial)


def zero_state(module: Any) -> None:
    """A KV cache starts as zeros, which Turbine writes out one by one."""
    with module.context:
        for each in module.regions[0].blocks[0].operations:
            if each.operation.name == "util.global" and "is_mutable" in each.attributes:
                type_ = each.attributes["type"].value
                zero = ir.FloatAttr.get(type_.element_type, 0, loc=each.location)
                each.attributes["initial_value"] = ir.DenseElementsAttr.get_splat(type_, zero)
