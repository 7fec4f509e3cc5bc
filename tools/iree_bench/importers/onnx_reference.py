"""Runs an ONNX model in ONNX Runtime, with results that are right on every CPU."""

from pathlib import Path

import onnx

from iree_bench.importers import isolation, onnx_exact, refusals
from iree_bench.importers.model import Cases, Inputs, package_version
from iree_bench.runtime import onnx_session


def _optimized(model: onnx.ModelProto, folder: Path) -> onnx.ModelProto:
    onnx.save(model, path := folder / "reference.onnx")
    onnx_session.start(path, saved_as=(saved := folder / "optimized.onnx"))
    return onnx.load(saved, load_external_data=False)


def run(
    model: onnx.ModelProto,
    folder: Path,
    cases: Inputs,
    *,
    optimized: bool = False,
    exact: bool = True,
) -> Cases:
    """`folder` holds the model's external weights. `exact` is whether to forbid shortcuts."""
    names = [each.name for each in model.graph.input]
    framework = package_version("onnxruntime")
    # The optimizer fuses operators into integer kernels, so its result is what must be made exact.
    optimizes_first = optimized and exact and onnx_exact.is_quantized(model)

    def run_here(cases: Inputs) -> Cases:
        try:
            graph = _optimized(model, folder) if optimizes_first else model
            graph = onnx_exact.without_shortcuts(graph) if exact else graph
            onnx.save(graph, path := folder / "reference.onnx")
            session = onnx_session.start(path, optimized=optimized and not optimizes_first)
            return [session.run(None, dict(zip(names, case, strict=True))) for case in cases]
        except (MemoryError, OSError):
            raise
        except Exception as error:  # ONNX Runtime's exceptions have no other base class.
            raise refusals.cannot_run(framework, error) from error

    onnx_session.load()  # Once, and not in every child.
    return isolation.run_isolated(framework, run_here, cases)
