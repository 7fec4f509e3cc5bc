"""Reads a SavedModel as TensorFlow 1 did: as one graph with signatures, and no objects."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from iree_bench.base import signature
from iree_bench.formats.xla.tensorflow.setup import tf

# Anything smaller may be a shape, which must stay in the graph.
_MIN_WEIGHT_BYTES = 1 << 12


def _take_out_weights(graph_def: Any) -> dict[str, Any]:
    """Leaves placeholders, since TensorFlow copies a graph at every step."""
    weights = {}
    for node in graph_def.node:
        if node.op == "Const" and len(node.attr["value"].tensor.tensor_content) > _MIN_WEIGHT_BYTES:
            weights[f"{node.name}:0"] = tf.constant(tf.make_ndarray(node.attr["value"].tensor))
            node.op = "Placeholder"
            node.attr["shape"].shape.CopyFrom(node.attr["value"].tensor.tensor_shape)
            del node.attr["value"], node.input[:]
    return weights


def load(
    folder: Path, tags: list[str], entry_function: str | None
) -> tuple[str, Callable[..., Any], dict[str, Any]]:
    """The signature's name, it as a function, and its inputs' specs in the order of their names."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        signatures = v1.saved_model.load(session, tags, str(folder)).signature_def
        public = sorted(name for name in signatures if not name.startswith("__"))
        variables = [variable.op.name for variable in v1.global_variables()]
        name = signature.choose_function(entry_function, public, variables)
        inputs, outputs = (
            dict(sorted(each.items()))
            for each in (signatures[name].inputs, signatures[name].outputs)
        )
        # The inputs too, so that one which isn't used is still there.
        ends = [info.name.partition(":")[0] for info in (*inputs.values(), *outputs.values())]
        frozen = v1.graph_util.convert_variables_to_constants(session, session.graph_def, ends)
    weights = _take_out_weights(frozen)
    # Unlike a tf.function, this registers the functions in the graph's library.
    wrapped = v1.wrap_function(lambda: tf.import_graph_def(frozen, name=""), [])
    feeds = [*(info.name for info in inputs.values()), *weights]
    pruned = wrapped.prune(feeds, {key: info.name for key, info in outputs.items()})

    specs = {key: tf.TensorSpec(info.tensor_shape, info.dtype) for key, info in inputs.items()}
    return name, lambda *tensors: pruned(*tensors, *weights.values()), specs
