"""Cuts some operators out of a TFLite model."""

from ai_edge_litert import schema_py_generated as schema

from iree_bench.formats.tflite import variables
from iree_bench.formats.tflite.graph import Graph


def computing(graph: Graph) -> list[int]:
    """The positions of the operators that do more than pass state on."""
    operators = enumerate(graph.main.operators)
    return [position for position, each in operators if not variables.passes_state(graph, each)]


def extract(graph: Graph, nodes: range) -> None:
    """Changes the graph in place. It keeps the earlier operators that compute its constants."""
    main, positions = graph.main, computing(graph)[nodes.start : nodes.stop]
    own = [index for position in positions for index in main.operators[position].outputs or []]
    later = main.operators[positions[-1] + 1 :]
    wanted = {*main.outputs, *(index for each in later for index in each.inputs or [])}
    # A variable tensor stays one, so that its operator still keeps its state there.
    fed = {index for index in graph.dependents() - set(own) if not main.tensors[index].isVariable}
    main.operators = [
        each
        for each in main.operators[: positions[-1] + 1]
        if fed.isdisjoint(each.outputs or []) and not variables.passes_state(graph, each)
    ]
    graph.keep_only([index for index in own if index in wanted])
    read = dict.fromkeys(index for each in main.operators for index in each.inputs or [])
    main.inputs = [index for index in read if index in fed]
    graph.drop_unused_subgraphs()


def drop_unused_tensors(graph: Graph) -> None:
    """The graph can only be serialized afterwards, since its tensors get new indices."""
    main, model = graph.main, graph.model
    lists = [main.inputs, main.outputs]
    lists += [
        x for each in main.operators for x in (each.inputs, each.outputs, each.intermediates) if x
    ]
    used = sorted({index for each in lists for index in each} - {-1})
    main.tensors, numbers = (
        [main.tensors[i] for i in used],
        {old: new for new, old in enumerate(used)},
    )
    for each in lists:
        each[:] = [numbers.get(index, -1) for index in each]
    kept = {tensor.buffer for subgraph in model.subgraphs for tensor in subgraph.tensors}
    model.buffers = [x if i in kept else schema.BufferT() for i, x in enumerate(model.buffers)]
    model.metadata = model.metadataBuffer = None
