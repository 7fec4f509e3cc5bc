"""If, Loop and Scan as straight-line code."""

import itertools
from collections.abc import Sequence

import numpy as np

from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.repairing import MAX_UNROLLED, TOO_MANY_STEPS, Repair

_NO_STEPS = "it collects a row in each step, and takes no steps"


def stack(values: Sequence[Value], axis: int) -> Value:
    op = values[0].builder
    return op.Concat(*(op.Unsqueeze(each, [axis]) for each in values), axis=axis)


def _if(node: Node) -> list[Value]:
    op, condition = node.op, node[0]
    if condition.is_constant:
        return op.inline(node.get("then_branch" if condition.array else "else_branch"), [])
    branches = (op.inline(node.get(name), []) for name in ("then_branch", "else_branch"))
    pairs = list(zip(*branches, strict=True))
    node.require(
        all(then.shape == other.shape for then, other in pairs), "its branches differ in shape"
    )
    return [op.Where(condition.reshape(), *pair) for pair in pairs]


def _loop(node: Node) -> list[Value]:
    op, limit = node.op, node.optional(0)
    carried = [node[i] for i in range(2, len(node.given))]
    goes_on, count = node.optional(1) or op.constant(True), limit.array.item() if limit else np.inf
    rows: list[list[Value]] = []
    for step in itertools.takewhile(lambda step: step < count, itertools.count()):
        # Without a condition as its input, a loop ignores the one that its body gives.
        if node.optional(1) and not goes_on.array:
            break
        node.require(step < MAX_UNROLLED, TOO_MANY_STEPS)
        arguments = [op.constant(step, np.int64), goes_on, *carried]
        goes_on, *results = op.inline(node.get("body"), arguments)
        carried, row = results[: len(carried)], results[len(carried) :]
        rows.append(row)
    node.require(rows or len(node.like.outputs) <= len(carried), _NO_STEPS)
    return [*carried, *(stack(column, 0) for column in zip(*rows, strict=True))]


def _scan(node: Node) -> list[Value]:
    count = node.get("num_scan_inputs")
    carried, scanned = node.inputs[:-count], node.inputs[-count:]

    def setting(name: str, position: int) -> int:
        return int(node.get(name)[position]) if node.get(name) else 0

    axes = [setting("scan_input_axes", i) for i in range(count)]
    length = scanned[0].shape[axes[0]]
    node.require(length <= MAX_UNROLLED, TOO_MANY_STEPS)
    rows = []
    for step in range(length):
        slices = [
            each.at(length - 1 - step if setting("scan_input_directions", i) else step, axes[i])
            for i, each in enumerate(scanned)
        ]
        results = node.op.inline(node.get("body"), [*carried, *slices])
        carried, row = results[: len(carried)], results[len(carried) :]
        rows.append(row)
    stacked = [
        stack(
            column[:: -1 if setting("scan_output_directions", i) else 1],
            setting("scan_output_axes", i),
        )
        for i, column in enumerate(zip(*rows, strict=True))
    ]
    return [*carried, *stacked]


REPAIRS = {
    # The branch that isn't taken may have other shapes, which would leave the output's open.
    "If": Repair(_if, lambda node: node[0].is_constant, "replaced by its branches", nests=True),
    "Loop": Repair(_loop, summary="unrolled", nests=True),
    "Scan": Repair(_scan, summary="unrolled", nests=True),
}
