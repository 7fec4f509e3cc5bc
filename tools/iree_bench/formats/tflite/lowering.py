"""Converts a TFLite model to MLIR, and names the operator that stops it."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import raise_unless_repeatable
from iree_bench.formats import refusals, repairing
from iree_bench.formats.tflite.graph import Graph
from iree_bench.formats.tflite.repairs import tosa
from iree_bench.formats.tflite.repairs.rewriter import Rewriter
from iree_bench.mlir import front_end, iree_wheel

CONVERTER = "tosa-converter-for-tflite"


def convert(flatbuffer: bytes, folder: Path, path: Path, flags: Sequence[str]) -> None:
    (folder / "model.tflite").write_bytes(flatbuffer)
    converter = [sys.executable, "-m", "tosa_converter_for_tflite.cli"]
    command: process.Command = [*converter, "model.tflite", "--bytecode", *flags, "-o", path]
    process.run(command, name=CONVERTER, cwd=folder, remedy=refusals.IMPORT_REMEDY)


def _rejection(
    graph: Graph, folder: Path, path: Path, flags: Sequence[str], repairs: dict[str, None]
) -> front_end.Rejection | None:
    try:
        convert(graph.serialize(), folder, path, flags)
    except process.ToolError as error:
        if error.status == 2 and flags:  # A flag is at fault.
            raise
        return front_end.Rejection.of(error)
    try:
        # The converter leaves what it lacks in TFLite's dialect, which would crash the compiler.
        parse = [iree_wheel.compiler_tool("iree-opt"), path, "--emit-bytecode", "-o", os.devnull]
        process.run(parse, remedy="")  # type: ignore[arg-type]
    except process.ToolError as error:
        raise_unless_repeatable(error)
        return front_end.Rejection("")
    repairs |= dict.fromkeys(tosa.repair(graph, path))
    return front_end.ask(path).rejection


def repair(source: Graph, folder: Path, path: Path, flags: Sequence[str]) -> list[str]:
    """Writes MLIR that the compiler takes, and returns the repairs that it has."""
    # The converter takes some loops as they are.
    has_loop = "WHILE" in map(source.operator_name, source.main.operators)
    for refused in [(), ("WHILE",)][: 1 + has_loop]:
        driver = repairing.Driver(refused)
        rewriter = Rewriter(graph := Graph(source.serialize(), None), driver)
        if not (rejected := _rejection(graph, folder, path, flags, driver.applied)):
            return driver.summaries()
    assert rejected
    operators = graph.main.operators

    def is_rejected(count: int) -> object:
        graph.main.operators = operators[:count]
        graph.main.outputs = graph.loose_ends()
        return _rejection(graph, folder, folder / "part.mlirbc", flags, {})

    index = rewriter.origins[front_end.first_rejected(len(operators), is_rejected)]
    node, feeding = source.node_and_feeding(index)
    why = driver.with_reason(rejected.complaint, index)
    raise refusals.unsupported(node, feeding, why, rejected.is_crash)
