"""Benchmarks of a small model on a peer, without Bazel."""

import functools
import os
import shlex
from pathlib import Path

from iree_bench.devices.settings import Settings
from iree_bench.importers.mlir_importer import MlirModel
from tests.support.pipeline import Pipeline, script

TANH = """func.func @main(%x: tensor<512x512xf32>) -> tensor<512x512xf32> {
  %y = math.tanh %x : tensor<512x512xf32>
  return %y : tensor<512x512xf32>
}"""


@functools.cache
def model():
    return Pipeline(MlirModel, os.environ["TEST_TMPDIR"], TANH).compile().refer(input_count=2)


def settings(peer, **changes):
    usual = {"hardware": "peer", "address": peer.address, "folder": str(peer.folder.parent)}
    return Settings(peer.kind, **(usual | changes))


def benchmark(peer, tools=(), plan=(), **changes):
    return model().benchmark(tools=tools, hardware=settings(peer, **changes), **dict(plan))


def before_each_sample(folder, line):
    """The real iree-benchmark-module, after a line of shell."""
    real = shlex.quote(str(Path(model().files.benchmark_module).absolute()))
    body = f'[ "$1" = --help ] || {{ {line}; }}\nexec {real} "$@"'
    return {"benchmark_module": script(folder, body)}
