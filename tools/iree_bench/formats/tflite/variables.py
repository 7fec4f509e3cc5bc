"""Makes a TFLite model's state explicit: an input for what it was, and an output for what it is.

The model's own operators stay as they are, so LiteRT still runs them on its own variables.
"""

import copy
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from iree_bench.base.arrays import Array
from iree_bench.formats.tflite.graph import Graph

_Op = schema.BuiltinOperator
ON_VARIABLES = (_Op.ASSIGN_VARIABLE, _Op.CALL_ONCE, _Op.READ_VARIABLE, _Op.VAR_HANDLE)

Variable = tuple[bytes, bytes]  # Its container, and its name.


def handles(graph: Graph, subgraph: Any) -> dict[int, Variable]:
    """The variable that each handle stands for."""
    return {
        each.outputs[0]: (each.builtinOptions.container, each.builtinOptions.sharedName)
        for each in subgraph.operators or []
        if graph.code(each) == _Op.VAR_HANDLE
    }


def passes_state(graph: Graph, operator: Any) -> bool:
    """Whether it reads or writes a variable, or is one of the copies that `expose` adds."""
    if graph.code(operator) == _Op.RESHAPE:
        return any(
            graph.main.tensors[i].isVariable for i in (operator.inputs[0], *operator.outputs)
        )
    return graph.code(operator) in ON_VARIABLES


def initial_values(graph: Graph) -> dict[Variable, Array]:
    found: dict[Variable, Array] = {}
    for call in (each for each in graph.main.operators if graph.code(each) == _Op.CALL_ONCE):
        setup = graph.model.subgraphs[call.builtinOptions.initSubgraphIndex]
        variables = handles(graph, setup)
        for each in setup.operators or []:
            if graph.code(each) == _Op.ASSIGN_VARIABLE:
                values = graph.contents(setup.tensors[each.inputs[1]])
                found |= {} if values is None else {variables[each.inputs[0]]: values}
    return found


def _end(graph: Graph, ends: list[int], like: int, name: str) -> int:
    """Adds an input or an output."""
    tensor = copy.copy(graph.main.tensors[like])
    tensor.name, tensor.buffer, tensor.isVariable = name.encode(), 0, False
    ends.append(graph.add_tensor(tensor))
    return ends[-1]


def expose(graph: Graph, *, as_inputs: bool = True) -> list[Array]:
    """Adds an output for each piece of state, and returns the initial values.

    Without `as_inputs`, an interpreter goes on keeping the state itself.
    """
    main, variables, initial = graph.main, handles(graph, graph.main), initial_values(graph)
    before, after, values = [], [], []
    assigned = {
        variables[each.inputs[0]]: each.inputs
        for each in main.operators
        if graph.code(each) == _Op.ASSIGN_VARIABLE and each.inputs[0] in variables
    }
    for variable, (handle, value) in assigned.items():
        name = (variable[1] or b"").decode(errors="replace")
        left = _end(graph, main.outputs, value, f"next_state/{name}")
        after.append(graph.operator(_Op.READ_VARIABLE, [handle], left))
        zeros = graph.zeros(left)
        values.append(initial[variable].reshape(zeros.shape) if variable in initial else zeros)
        if as_inputs:
            given = _end(graph, main.inputs, value, f"state/{name}")
            before.append(graph.operator(_Op.ASSIGN_VARIABLE, [handle, given], None))
    read = [i for each in main.operators for i in each.inputs or [] if i >= 0]
    for index in dict.fromkeys(i for i in read if main.tensors[i].isVariable):
        left = _end(graph, main.outputs, index, f"next_state/{graph.name(index)}")
        shape = schema.ReshapeOptionsT(main.tensors[index].shape)
        after.append(graph.operator(_Op.RESHAPE, [index], left, shape))
        values.append(graph.zeros(left))
        if as_inputs:
            given = _end(graph, main.inputs, index, f"state/{graph.name(index)}")
            before.append(graph.operator(_Op.RESHAPE, [given], index, shape))
    if values:
        first = [x for x in main.operators if graph.code(x) in (_Op.CALL_ONCE, _Op.VAR_HANDLE)]
        rest = [each for each in main.operators if each not in first]
        main.operators = [*first, *before, *rest, *after]
    return values
