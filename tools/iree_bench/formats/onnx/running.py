"""Runs an ONNX model in ONNX Runtime, with results that are right on every CPU."""

from pathlib import Path

import onnx
import onnx_ir as ir

from iree_bench.base.errors import raise_unless_repeatable
from iree_bench.formats import isolation, refusals
from iree_bench.formats.model import Cases, Inputs, package_version
from iree_bench.formats.onnx import exact, graphs, sessions


def _optimized(model: ir.Model, folder: Path) -> ir.Model:
    onnx.save(ir.to_proto(model), path := folder / "reference.onnx")
    sessions.start(path, saved_as=(saved := folder / "optimized.onnx"))
    return graphs.from_proto(onnx.load(saved, load_external_data=False), folder)


def run(
    model: ir.Model,
    folder: Path,
    cases: Inputs,
    *,
    optimized: bool = False,
    is_exact: bool = True,
) -> Cases:
    """`folder` holds the model's external weights. `is_exact` is whether to forbid shortcuts."""
    names = [each.name for each in model.graph.inputs]
    framework = package_version("onnxruntime")
    # The optimizer fuses operators into integer kernels, so its result is what must be made exact.
    optimizes_first = optimized and is_exact and exact.is_quantized(model)

    def run_here(cases: Inputs) -> Cases:
        try:
            graph = _optimized(model, folder) if optimizes_first else model
            proto = exact.without_shortcuts(graph) if is_exact else ir.to_proto(graph)
            onnx.save(proto, path := folder / "reference.onnx")
            session = sessions.start(path, optimized=optimized and not optimizes_first)
            return [session.run(None, dict(zip(names, case, strict=True))) for case in cases]
        except Exception as error:  # ONNX Runtime's exceptions have no other base class.
            raise_unless_repeatable(error)
            raise refusals.cannot_run(framework, error) from error

    sessions.load()  # Once, and not in every child.
    return isolation.run_isolated(framework, run_here, cases)
