"""Measures how often `bench diagnose` names a wrong node, and exits with 1 if a goal is missed."""

import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from absl import app, flags
from iree.compiler import ir

from calibration import faulty_compiler
from iree_bench.base import errors
from iree_bench.bazel.client import Bazel
from iree_bench.diagnose import workflow

_MAX_SECONDS = 300
_MODELS = {
    "//tools/calibration:mobilenet_v2_with_names": "//tools/calibration:mobilenet_v2_faulty",
    "//models:minilm_l6_32": "//tools/calibration:minilm_l6_faulty",
}
_COUNT = flags.DEFINE_integer("count", 10, "Wrong nodes in each model.", lower_bound=1)


def _nodes(bazel: Bazel, model: str) -> list[str]:
    exit_code, built = bazel.build([model])
    if exit_code:
        raise errors.UserError(f"{model} can't be built.", "Bazel's error is above.")
    mlir = next(path for path in built.files if path.suffix == ".mlirbc")
    with ir.Context():
        module = ir.Module.parse(mlir.read_bytes())
        return list(faulty_compiler.last_operations(module.operation))


def _trials(bazel: Bazel, model: str, benchmark: str) -> Iterator[tuple[bool, float]]:
    """Whether each wrong node was named, and in how many seconds."""
    nodes = _nodes(bazel, model)
    for node in random.Random(model).sample(nodes, _COUNT.value):
        os.environ.update(FAULTY_PYTHON=sys.executable, FAULTY_NODE=node)
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            finding = workflow.diagnose(bazel, benchmark, Path(folder), _MAX_SECONDS).findings[-1]
        seconds = time.monotonic() - started
        print(f"Planted {node!r}, of {len(nodes)}. After {seconds:.0f} s: {finding}", flush=True)
        name = repr(errors.shorten(node))
        yield finding.startswith(f"The node {name} ") and "first that fails" in finding, seconds


def main(_argv: list[str]) -> int:
    misses = 0
    with errors.reported_for("diagnoses", 2):
        for model, benchmark in _MODELS.items():
            named, seconds = zip(*_trials(Bazel(), model, benchmark), strict=True)
            times = f"{min(seconds):.0f} to {max(seconds):.0f} s"
            print(f"{model}: {sum(named)} of {len(named)} were named, in {times}.", flush=True)
            misses += named.count(False)
    return int(misses > 0)


if __name__ == "__main__":
    app.run(main)
