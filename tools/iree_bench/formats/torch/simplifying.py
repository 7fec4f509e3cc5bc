"""What to try on a PyTorch program that IREE refuses, whichever operator is at fault."""

from typing import Any

import torch
from iree.compiler import ir
from torch._decomp import decomposition_table
from torch.fx.node import map_arg

SUMMARY = "Operators that IREE refuses: decomposed, or computed from the weights at import"

# Computing these early would only store the same weights again, or wider.
_MOVES = {
    getattr(torch.ops.aten, name)
    for name in ("_to_copy", "clone", "expand", "permute", "t", "transpose", "unsqueeze", "view")
} | {torch.ops.prims.convert_element_type}


def lacking_decompositions(program: Any) -> dict[Any, Any]:
    """PyTorch's own, for the operators that IREE has no name for."""
    with ir.Context() as context:
        context.load_all_available_dialects()
        return {
            node.target: decomposition_table[node.target]
            for node in program.graph.nodes
            if node.target in decomposition_table
            and not context.is_registered_operation(f"torch.{node.target}".removesuffix(".default"))
        }


def _constant_nodes(program: Any) -> dict[Any, Any]:
    """The value of each node that depends on neither an input nor any state."""
    signature, known = program.graph_signature, program.state_dict | program.constants
    fixed = {*known} - {*signature.buffers_to_mutate.values()}
    weights = {x.arg.name: known[x.target] for x in signature.input_specs if x.target in fixed}
    values = {node: weights[node.name] for node in program.graph.nodes if node.name in weights}
    with torch.no_grad():
        for node in program.graph.nodes:
            if node.op == "call_function" and {*node.all_input_nodes} <= values.keys():
                arguments, keywords = map_arg((node.args, node.kwargs), values.__getitem__)
                values[node] = node.target(*arguments, **keywords)
    return values


def fold_constants(program: Any) -> None:
    """Such as a weight's norm, or an interpolated table of positions."""
    graph, values = program.graph, _constant_nodes(program)
    for node, value in values.items():
        is_computed = node.op == "call_function" and torch.is_tensor(value)
        if is_computed and getattr(node.target, "overloadpacket", None) not in _MOVES:
            setattr(
                program.graph_module, name := f"folded_{node.name}", value.detach().contiguous()
            )
            with graph.inserting_before(node):
                node.replace_all_uses_with(graph.get_attr(name), propagate_meta=True)
    graph.eliminate_dead_code()
    program.graph_module.recompile()
