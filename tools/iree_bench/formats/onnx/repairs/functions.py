"""The repairs that any operator may have, if IREE refuses it."""

import onnx
import onnx.inliner
import onnx_ir as ir
from onnx import helper

from iree_bench.formats.onnx import operators
from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.repairing import NotRepairable, Repair

_NO_BODY = "ONNX has no function body for this form of it"


def has_body(node: Node) -> bool:
    schema = node.schema
    return bool(schema and (schema.has_function or schema.has_context_dependent_function))  # type: ignore[attr-defined]


def expand(node: Node) -> list[Value | None]:
    """Writes the function body by which ONNX defines the operator."""
    alone, inputs = ir.serde.serialize_node(node.like), [*dict.fromkeys(node.inputs)]
    alone.input[:] = [str(each.raw.name) if each else "" for each in node.given]
    alone.output[:] = [name and node.op.fresh_name() for name in alone.output]
    ends = [ir.serde.serialize_value(each.raw) for each in inputs]
    outputs = [onnx.ValueInfoProto(name=name) for name in alone.output if name]
    model = node.op.as_model(helper.make_graph([alone], "node", ends, outputs))
    try:
        model = onnx.inliner.inline_selected_functions(
            model, [(alone.domain, alone.op_type)], inline_schema_functions=True
        )
    except operators.INFERENCE_ERRORS as error:
        raise NotRepairable(_NO_BODY) from error
    node.require(all(each.op_type != node.op_type for each in model.graph.node), _NO_BODY)
    results = iter(node.op.inline(ir.serde.deserialize_graph(model.graph), inputs))
    return [next(results) if name else None for name in alone.output]


def _computed(node: Node) -> list[Value | None]:
    outputs = [ir.Value(name=each.name and node.op.fresh_name()) for each in node.like.outputs]
    return [node.op.constant(x.array) if x.raw.name else None for x in node.op.add(node, outputs)]


FUNCTION_BODY = Repair(expand, summary="replaced by its function body")
CONSTANT = Repair(_computed, summary="computed at import, since its inputs are constant")
