"""A model gives the same outputs with a preset's kernels as it does without them."""

import os
from pathlib import Path

import numpy as np
import pytest
from iree.compiler import ir
from onnx import TensorProto, helper

from iree_bench.importers.mlir_importer import MlirModel
from iree_bench.importers.onnx_importer import OnnxModel
from iree_bench.importers.tflite_importer import TfliteModel
from iree_bench.presets import rewriting
from iree_bench.presets.kernels import cpus
from tests.presets.random_graphs import OnnxGraph, TosaGraph, rescale_attributes
from tests.support import tflite_models
from tests.support.emulated import MATMUL, Emulated
from tests.support.pipeline import CPU, HOST, Pipeline

# Pass --test_env=PRESET_SEEDS=100 for a longer search.
SEEDS = range(int(os.environ.get("PRESET_SEEDS", "0")))

AVX2 = cpus.describe("x86_64", {"avx2"})
# Float kernels use no intrinsics, so those of any CPU run on this one.
SHAPES = {
    "avx2": AVX2,
    "avx512": cpus.describe("x86_64", {"avx512bw"}),
    "neon": cpus.describe("aarch64", set()),
    "rvv": cpus.describe("riscv64", {"v", "zvl128b"}),
    "scalar": cpus.describe("riscv64", set()),
}
SMALL = [cpus.describe("arm", set()), cpus.describe("riscv32", set())]
FEATURES = {
    "arm64": {"dotprod"},
    "riscv32": {"zve32f", "zvl512b"},
    "riscv64": {"v", "zvl512b"},
    "x86_64": {"avx2"},
}


def with_kernels(pipeline, cpu, is_compact=False):
    """Returns what was applied. The pipeline then compiles the rewritten model."""
    rewritten = pipeline.folder / "rewritten.mlirbc"
    applied = rewriting.rewrite(pipeline.imported(), [], rewritten, cpu, is_compact=is_compact)
    pipeline.imported = lambda: rewritten
    return "\n".join(applied)


@pytest.mark.parametrize("seed", SEEDS or range(len(SHAPES) + 1))
def test_random_float_graph(tmp_path, seed):
    model = OnnxGraph(seed).model(steps=10).SerializeToString()
    pipeline = Pipeline(OnnxModel, tmp_path, model)
    shapes = [*SHAPES.values(), AVX2]
    applied = with_kernels(pipeline, shapes[seed % 6], is_compact=seed % 6 == 5)
    assert "Matmuls and convolutions" in applied or "Elementwise" in applied
    result = pipeline.benchmark()
    assert result.status == "ok", result.reason


@pytest.mark.parametrize("seed", SEEDS or range(len(FEATURES)))
def test_random_quantized_graph_is_exact(tmp_path, seed):
    target, features = [*FEATURES.items()][seed % len(FEATURES)]
    applied = []

    class Rewritten(Emulated):
        def compile(self, flags):
            applied.append(with_kernels(self, cpus.describe(self.architecture, features)))
            return super().compile(flags)

    check = Rewritten(tmp_path, TosaGraph(seed).text(), target).emulate().check
    assert check.exact, check.note
    assert "left to IREE" not in applied[0]
    assert ("dot products" in applied[0]) == (target in ("arm64", "x86_64"))


@pytest.mark.parametrize("seed", SEEDS or [0])
def test_vnni_is_exact(tmp_path, seed):
    pipeline = Pipeline(MlirModel, tmp_path, TosaGraph(seed).text())
    cpu = cpus.describe("x86_64", {"avx512bw", "avx512vl", "avx512vnni"})
    assert "dot products" in with_kernels(pipeline, cpu)
    pipeline.compile([*CPU, "--iree-llvmcpu-target-cpu=cascadelake"])
    if "avx512_vnni" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("This CPU can't run it.")
    assert pipeline.benchmark().check.exact


def test_only_speed_widens_float16_weights(tmp_path):
    for is_compact in False, True:
        pipeline = Pipeline(TfliteModel, tmp_path, tflite_models.convolution("float16"))
        with_kernels(pipeline, AVX2, is_compact)
        with ir.Context():
            text = str(ir.Module.parse(pipeline.imported().read_bytes()))
        assert ("xf16>" in text) == is_compact
        assert pipeline.verdict() == "verified"


LOOP = """
func.func @f(%x: tensor<4x9xf32>, %ids: tensor<3xi32>) -> (tensor<4x9xf32>, tensor<3x9xi1>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %root = stablehlo.tanh %x : tensor<4x9xf32>
  %y = scf.for %i = %zero to %three step %one iter_args(%a = %x) -> tensor<4x9xf32> {
    %b = stablehlo.multiply %a, %root : tensor<4x9xf32>
    scf.yield %b : tensor<4x9xf32>
  }
  %rows = "stablehlo.torch_index_select"(%y, %ids) {dim = 0, batch_dims = 0}
      : (tensor<4x9xf32>, tensor<3xi32>) -> tensor<3x9xf32>
  %none = stablehlo.constant dense<0.0> : tensor<3x9xf32>
  %signs = stablehlo.compare GT, %rows, %none : (tensor<3x9xf32>, tensor<3x9xf32>) -> tensor<3x9xi1>
  return %y, %signs : tensor<4x9xf32>, tensor<3x9xi1>
}"""


def test_a_loop_a_gather_and_booleans(tmp_path):
    pipeline = Pipeline(MlirModel, tmp_path, LOOP).refer(input_ranges=[(1, (0, 3))])
    applied = with_kernels(pipeline, AVX2)
    assert applied == "Elementwise operations, fused into vector kernels: 3"
    assert pipeline.compile(HOST).verdict() == "cross-checked"


def test_a_scatter_whose_indices_are_partly_constant(tmp_path):
    node = helper.make_node("ScatterElements", ["x", "at", "new"], ["y"], axis=1)
    tensors = [
        ("x", TensorProto.FLOAT, [1, 5]),
        ("at", TensorProto.INT64, [1, 2]),
        ("new", TensorProto.FLOAT, [1, 2]),
        ("y", TensorProto.FLOAT, [1, 5]),
    ]
    *inputs, output = (helper.make_tensor_value_info(*each) for each in tensors)
    graph = helper.make_graph([node], "net", inputs, [output])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    pipeline = Pipeline(OnnxModel, tmp_path, model.SerializeToString())
    ones = np.ones((1, 5), np.float32)
    pipeline.refer(given=[[ones * n, np.array([[n, -1]]), -ones[:, :2]] for n in (1, 2)])
    with_kernels(pipeline, AVX2)
    assert pipeline.verdict() == "verified"


def test_a_float16_model_stays_as_it_is(tmp_path):
    pipeline = Pipeline(MlirModel, tmp_path, MATMUL.replace("f32", "f16"))
    before = pipeline.imported().read_bytes()
    assert "No kernel is rewritten, since most operations" in with_kernels(pipeline, AVX2)
    assert pipeline.imported().read_bytes() == before


def test_the_same_import_gives_the_same_bytes(tmp_path):
    model = OnnxGraph(1).model(steps=8).SerializeToString()
    pipelines = [Pipeline(OnnxModel, tmp_path, model) for _ in range(2)]
    for pipeline in pipelines:
        with_kernels(pipeline, AVX2)
    assert len({pipeline.imported().read_bytes() for pipeline in pipelines}) == 1


@pytest.mark.parametrize("cpu", [AVX2, cpus.describe("riscv32", {"zve32f", "zvl128b"}), *SMALL])
def test_a_rescale_of_any_int32_is_exact(tmp_path, cpu):
    graph, rng, limits = TosaGraph(0), np.random.default_rng(0), np.iinfo(np.int32)
    least = 2**30 * cpu.is_small  # From there, those have a shorter way.
    multipliers = [limits.max, least, *rng.integers(least, 2**31, size=30)]
    shifts, type_ = [32, *range(32, 63)], "tensor<40x32xi32>"
    operands = [
        ("%x", type_),
        graph.constant([*map(int, multipliers)], "i32"),
        graph.constant(shifts, "i8"),
    ]
    operands += [graph.constant([0], "i32")] * 2
    result, _ = graph.operator("rescale", operands, rescale_attributes(True, "DOUBLE_ROUND"), type_)
    lines = [
        f"func.func @f(%x: {type_}) -> {type_} {{",
        *graph.lines,
        f"return {result} : {type_} }}",
    ]
    values = rng.integers(limits.min, limits.max, (40, 32), np.int32)
    values[:3] = [[limits.max], [limits.min], [-1]]
    pipeline = Pipeline(MlirModel, tmp_path, "\n".join(lines)).refer(given=[[values]])
    with_kernels(pipeline, cpu)
    assert pipeline.benchmark().check.exact
