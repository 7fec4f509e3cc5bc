"""Benchmarks of a small model on a stand-in, without Bazel."""

import functools
import os
import shlex
from pathlib import Path

import numpy as np

from iree_bench.contracts.hardware import HardwareSettings
from iree_bench.formats.mlir.model import MlirModel
from tests.support.pipeline import HOST, Pipeline, script

TANH = """func.func @main(%x: tensor<512x512xf32>) -> tensor<512x512xf32> {
  %y = math.tanh %x : tensor<512x512xf32>
  return %y : tensor<512x512xf32>
}"""

NEGATION = """func.func @main(%x: tensor<1x3xf32>) -> tensor<1x3xf32> {
  %y = arith.negf %x : tensor<1x3xf32>
  return %y : tensor<1x3xf32>
}"""


def accuracy(folder, flags=HOST, **run):
    """Of a model that picks the least input, on 125 samples of which 100 have the right label."""
    samples = np.random.default_rng(0).normal(size=(125, 3))
    labels = np.concatenate([samples[:100].argmin(axis=1), samples[100:].argmax(axis=1)])
    pipeline = Pipeline(MlirModel, folder, NEGATION).compile(flags)
    result = pipeline.benchmark(deadline=0, **pipeline.with_dataset(samples, labels), **run)
    return result.reason or result.metrics["accuracy"].median


@functools.cache
def model():
    pipeline = Pipeline(MlirModel, os.environ["TEST_TMPDIR"], TANH).compile()
    return pipeline.refer(input_count=2, input_ranges=[(0, (-1, 1))])


def settings(stand_in, **changes):
    usual = {
        "hardware": "stand_in",
        "address": stand_in.address,
        "folder": str(stand_in.folder.parent),
    }
    return HardwareSettings(stand_in.kind, **(usual | changes))


def benchmark(stand_in, tools=(), plan=(), **changes):
    return model().benchmark(tools=tools, hardware=settings(stand_in, **changes), **dict(plan))


def before_each_sample(folder, line):
    """The real iree-benchmark-module, after a line of shell."""
    real = shlex.quote(str(Path(model().files.benchmark_module).absolute()))
    body = f'[ "$1" = --help ] || {{ {line}; }}\nexec {real} "$@"'
    return {"benchmark_module": script(folder, body)}
