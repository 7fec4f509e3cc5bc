"""Makes a graph that fails smaller."""

from collections.abc import Callable, Iterator

from fuzz.graphs import Graph


def _smaller(graph: Graph) -> Iterator[Graph]:
    """Those that have fewer nodes or outputs. What a removed node computed becomes an input."""
    for node in graph.nodes:
        yield Graph([node], [node.output])
        yield Graph.computing([node.output], graph.nodes)
        yield Graph.computing({*graph.outputs} - {node.output}, graph.nodes)
        others = [each for each in graph.nodes if each is not node]
        yield Graph.computing(graph.outputs, others)
        yield Graph.computing([*graph.outputs, *node.inputs], others)


def _size(graph: Graph) -> tuple[int, int]:
    return len(graph.nodes), len(graph.outputs)


def shrink(graph: Graph, fails: Callable[[Graph], bool], most_trials: int) -> Graph:
    tried: set[tuple[object, ...]] = set()
    while True:
        for each in sorted(_smaller(graph), key=_size):
            key = (*each.nodes, *each.outputs)
            if not each.inputs or _size(each) >= _size(graph) or key in tried:
                continue
            if len(tried) == most_trials:
                return graph
            tried.add(key)
            if fails(each):
                graph = each
                break
        else:
            return graph
