"""Closes the gaps between a stranger's .pt2 file, PyTorch's loader and iree-turbine."""

import contextlib
import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch._export.serde import serialize
from torch.export.pt2_archive._package import load_pt2
from torch.utils import _pytree as pytree

from iree_bench.base.errors import UserError, shorten
from iree_bench.base.process import stderr_discarded
from iree_bench.formats import refusals
from iree_bench.sources.source import Source

_IN_LAYER = " in the layer "
_PLAIN_CONTAINERS = (None, "builtins.dict", "builtins.list", "builtins.tuple")
_BITWISE = {
    getattr(torch.ops.aten, f"__{name}__").Tensor: getattr(torch.ops.aten, f"bitwise_{name}").Tensor
    for name in ("and", "or", "xor")
}
_SAME_SIZE_AS = {
    torch.bfloat16: torch.int16,
    torch.float8_e4m3fn: torch.int8,
    torch.float8_e5m2: torch.int8,
}


def _structure_of_tuples(serialized: str) -> Any:
    """A container whose class isn't installed, such as one of transformers', becomes a tuple."""

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        is_plain = node["type"] in _PLAIN_CONTAINERS
        return node if is_plain else node | {"type": "builtins.tuple", "context": "null"}

    try:
        return pytree.treespec_loads(serialized)
    except NotImplementedError:
        return pytree.treespec_loads(json.dumps(json.loads(serialized, object_hook=plain)))


def _load_error(source: Source, error: Exception) -> UserError:
    try:
        with zipfile.ZipFile(source.path) as archive:
            if name := archive.testzip():
                return refusals.damaged(source, f"{name} fails its checksum")
    except Exception as damage:  # Each of zip's methods has errors of its own.
        return refusals.damaged(source, damage)
    try:
        with source.path.open("rb") as file:
            load_pt2(file)  # torch.export.load only logs the cause.
    except Exception as cause:
        error = cause
    return UserError(
        f"{source.name} is whole, but torch {torch.__version__} can't load it: {shorten(error)}",
        "Export it with that version, with tensors as its inputs and with no custom operators.",
    )


def load(source: Source) -> Any:
    with stderr_discarded(), mock.patch.object(serialize, "treespec_loads", _structure_of_tuples):
        try:
            with source.path.open("rb") as file:
                return torch.export.load(file)
        except Exception as error:  # PyTorch raises whatever its zip, JSON or pickle reader does.
            raise _load_error(source, error) from error


@contextlib.contextmanager
def weights_as_bits() -> Iterator[None]:
    """Turbine takes a large weight's bytes through numpy, which lacks the narrow floats."""

    def array(tensor: Any, *_arguments: Any, **_keywords: Any) -> Any:
        return tensor.view(_SAME_SIZE_AS.get(tensor.dtype, tensor.dtype)).numpy()

    with mock.patch.object(torch.Tensor, "__array__", array):
        yield


def shorten_locations(program: Any, original: Any) -> None:
    """Leaves each node its layer and the line of the model's own code, with no machine's path.

    `program` was exported from `original`'s generated code, if the source is a .pt2 file.
    """
    originals = {node.name: node for node in original.graph.nodes}
    for node in program.graph.nodes:
        generated = re.search(r"<eval_with_key>.*\n\s+(\w+) = ", node.stack_trace or "")
        source = originals.get(generated[1], node) if generated else node
        frames = re.findall(r'File "([^"<]+)", line (\d+)', source.stack_trace or "")
        own = [each for each in frames if not re.search("/(torch|iree_bench)/", each[0])]
        node.stack_trace = "".join(f'File "{Path(x).name}", line {n},' for x, n in own[-1:])
        paths = [path for path, _ in source.meta.get("nn_module_stack", {}).values()]
        # A node of `program` is inside the importer's own wrapper, which calls the model `model`.
        layer = re.sub(r"^model(\.|$)" if source is node else "^", "", paths[-1]) if paths else ""
        node.stack_trace += _IN_LAYER + layer if layer else ""


@contextlib.contextmanager
def named_locations() -> Iterator[None]:
    """Has Turbine name each location after the submodule that `shorten_locations` found."""
    from iree.compiler import ir
    from iree.compiler.extras.fx_importer import ContextCache

    locate = ContextCache.get_node_location

    def named(cache: Any, node: Any) -> Any:
        location, layer = locate(cache, node), (node.stack_trace or "").partition(_IN_LAYER)[2]
        return ir.Location.name(layer, location, location.context) if layer else location

    with mock.patch.object(ContextCache, "get_node_location", named):
        yield


def _spell_out_bitwise_operators(program: Any) -> bool:
    """IREE can't compile `&` or `|` between tensors, which transformers builds its masks with."""
    nodes = [node for node in program.graph.nodes if node.target in _BITWISE]
    for node in nodes:
        node.target = _BITWISE[node.target]
    program.graph_module.recompile()
    return bool(nodes)


def _widen_casts_to_uint8(program: Any) -> bool:
    """IREE converts a float to uint8 as it would to int8, so it has to pass through int32."""
    cast = torch.ops.prims.convert_element_type.default
    nodes = [
        node
        for node in program.graph.find_nodes(op="call_function", target=cast)
        if node.args[1] == torch.uint8 and node.args[0].meta["val"].is_floating_point()
    ]
    for node in nodes:
        with program.graph.inserting_before(node):
            wide = program.graph.call_function(cast, (node.args[0], torch.int32))
        wide.meta = node.meta | {"val": node.meta["val"].to(torch.int32)}
        wide.meta.pop("tensor_meta", None)
        node.update_arg(0, wide)
    program.graph_module.recompile()
    return bool(nodes)


REPAIRS = {
    "&, | and ^: written as bitwise operators": _spell_out_bitwise_operators,
    "Casts from float to uint8: passed through int32": _widen_casts_to_uint8,
}
