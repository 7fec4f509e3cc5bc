"""A model gives the same outputs with a preset's kernels as it does without them."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from iree.compiler import ir
from onnx import TensorProto, helper

from iree_bench.formats.mlir.model import MlirModel
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.tflite.model import TfliteModel
from iree_bench.presets import rewriting
from iree_bench.presets.kernels import cpus
from operators.tflite_builder import Builder
from tests.presets.random_graphs import float_onnx, quantized_tosa
from tests.support import onnx_models, tflite_models
from tests.support.emulated import MATMUL, Emulated
from tests.support.pipeline import COMPILER, CPU, HOST, Pipeline

AVX2 = cpus.describe("x86_64", {"avx2"})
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


class EmulatedWithKernels(Emulated):
    def __init__(self, folder, text, target):
        self._features = FEATURES[target]
        super().__init__(folder, text, target)

    def compile(self, flags):
        self.applied = with_kernels(self, cpus.describe(self.architecture, self._features))
        return super().compile(flags)


@pytest.mark.parametrize("seed", range(len(FEATURES)))
def test_random_quantized_graph_is_exact(tmp_path, seed):
    target = [*FEATURES][seed]
    built = EmulatedWithKernels(tmp_path, quantized_tosa(seed), target)
    check = built.emulate().check
    assert check.exact, check.note
    assert "left to IREE" not in built.applied
    assert ("dot products" in built.applied) == (target in ("arm64", "x86_64"))


def test_vnni_is_exact(tmp_path):
    pipeline = Pipeline(MlirModel, tmp_path, quantized_tosa(0))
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
  %least = stablehlo.constant dense<0.05> : tensor<3x9xf32>
  %big = stablehlo.compare GT, %rows, %least : (tensor<3x9xf32>, tensor<3x9xf32>) -> tensor<3x9xi1>
  return %y, %big : tensor<4x9xf32>, tensor<3x9xi1>
}"""


def test_a_loop_a_gather_and_booleans(tmp_path):
    pipeline = Pipeline(MlirModel, tmp_path, LOOP).refer(input_ranges=[(1, (0, 3))])
    applied = with_kernels(pipeline, AVX2)
    assert applied == "Elementwise operations, fused into vector kernels: 3"
    assert pipeline.compile(HOST).verdict() == "cross-checked"


def test_a_tensor_that_is_read_both_by_a_loop_and_after_it(tmp_path):
    text = """
    func.func @f(%x: tensor<9xf32>, %w: tensor<12xf32>) -> (tensor<9xf32>, tensor<12xf32>) {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %two = arith.constant 2 : index
      %filler = arith.constant 0.0 : f32
      %step = arith.constant dense<0.25> : tensor<12xf32>
      %square = arith.mulf %x, %x : tensor<9xf32>
      %start = tensor.pad %square low[2] high[1] {
      ^bb0(%at: index):
        tensor.yield %filler : f32
      } : tensor<9xf32> to tensor<12xf32>
      %sum = scf.for %i = %zero to %two step %one iter_args(%a = %start) -> tensor<12xf32> {
        %b = arith.addf %a, %step : tensor<12xf32>
        scf.yield %b : tensor<12xf32>
      }
      %y = arith.mulf %sum, %w : tensor<12xf32>
      return %square, %y : tensor<9xf32>, tensor<12xf32>
    }"""
    pipeline = Pipeline(MlirModel, tmp_path, text).refer()
    assert "fused into vector kernels" in with_kernels(pipeline, AVX2)
    assert pipeline.compile(HOST).verdict() == "cross-checked"


def test_a_loop_that_reads_only_constants_is_left_to_iree(tmp_path):
    text = """
    func.func @f(%x: tensor<9xi32>) -> tensor<9xi32> {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %two = arith.constant 2 : index
      %start = arith.constant dense<0> : tensor<9xi32>
      %step = arith.constant dense<[1, 2, 3, 4, 5, 6, 7, 8, 9]> : tensor<9xi32>
      %sum = scf.for %i = %zero to %two step %one iter_args(%a = %start) -> tensor<9xi32> {
        %b = arith.addi %a, %step : tensor<9xi32>
        scf.yield %b : tensor<9xi32>
      }
      %square = arith.muli %sum, %sum : tensor<9xi32>
      %y = arith.addi %x, %square : tensor<9xi32>
      return %y : tensor<9xi32>
    }"""
    pipeline = Pipeline(MlirModel, tmp_path, text).refer()
    assert "fused into vector kernels: 1" in with_kernels(pipeline, AVX2)
    assert pipeline.compile(HOST).verdict() == "cross-checked"


def test_a_loop_is_constant_if_the_input_before_it_is_never_read(tmp_path):
    text = """
    #same = affine_map<(i) -> (i)>
    func.func @f(%x: tensor<9xf32>) -> (tensor<9xf32>, tensor<9xf32>, tensor<9xf32>) {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %three = arith.constant 3 : index
      %step = arith.constant dense<0.25> : tensor<9xf32>
      %empty = tensor.empty() : tensor<9xf32>
      %start = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
          ins(%x : tensor<9xf32>) outs(%empty : tensor<9xf32>) {
      ^bb0(%unread: f32, %out: f32):
        %at = linalg.index 0 : index
        %byte = arith.index_castui %at : index to i8
        %float = arith.sitofp %byte : i8 to f32
        linalg.yield %float : f32
      } -> tensor<9xf32>
      %sum = scf.for %i = %zero to %three step %one iter_args(%a = %start) -> tensor<9xf32> {
        %b = arith.addf %a, %step : tensor<9xf32>
        scf.yield %b : tensor<9xf32>
      }
      %square = arith.mulf %sum, %sum : tensor<9xf32>
      %y = arith.addf %x, %square : tensor<9xf32>
      %z = arith.mulf %x, %x : tensor<9xf32>
      return %square, %y, %z : tensor<9xf32>, tensor<9xf32>, tensor<9xf32>
    }"""
    pipeline = Pipeline(MlirModel, tmp_path, text).refer()
    assert "fused into vector kernels" in with_kernels(pipeline, AVX2)
    result = pipeline.compile(HOST).benchmark()
    assert (result.status, result.check.exact) == ("ok", True)
    assert [each.input_dependent for each in result.check.outputs] == [False, True, True]
    assert [each.weak for each in result.check.outputs] == [True, False, False]


def test_a_product_of_constants_needs_no_instruction_that_this_machine_lacks(tmp_path):
    weights = np.random.default_rng(0).integers(-100, 100, (1, 16, 16)).tolist()
    text = f"""
    !bytes = tensor<1x16x16xi8>
    !sums = tensor<1x16x16xi32>
    func.func @f(%x: !bytes) -> (!sums, !sums) {{
      %zero = arith.constant dense<0> : tensor<1xi8>
      %weights = arith.constant dense<{weights}> : !bytes
      %y = tosa.matmul %x, %weights, %zero, %zero
          : (!bytes, !bytes, tensor<1xi8>, tensor<1xi8>) -> !sums
      %square = tosa.matmul %weights, %weights, %zero, %zero
          : (!bytes, !bytes, tensor<1xi8>, tensor<1xi8>) -> !sums
      %narrow = arith.trunci %square : !sums to !bytes
      %cube = tosa.matmul %narrow, %weights, %zero, %zero
          : (!bytes, !bytes, tensor<1xi8>, tensor<1xi8>) -> !sums
      return %y, %cube : !sums, !sums
    }}"""
    built = EmulatedWithKernels(tmp_path, text, "arm64")
    assert "dot products" in built.applied
    assert built.emulate().check.exact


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
    model = float_onnx(1)
    pipelines = [Pipeline(OnnxModel, tmp_path, model) for _ in range(2)]
    for pipeline in pipelines:
        with_kernels(pipeline, AVX2)
    assert len({pipeline.imported().read_bytes() for pipeline in pipelines}) == 1


@pytest.mark.parametrize("cpu", [AVX2, cpus.describe("riscv32", {"zve32f", "zvl128b"}), *SMALL])
def test_a_rescale_of_any_int32_is_exact(tmp_path, cpu):
    rng, limits = np.random.default_rng(0), np.iinfo(np.int32)
    least = 2**30 * cpu.rounds_high_products  # From there, those have a shorter way.
    multipliers = [limits.max, least, *rng.integers(least, 2**31, size=30)]
    shifts, type_ = [32, *range(32, 63)], "tensor<40x32xi32>"
    text = f"""func.func @f(%x: {type_}) -> {type_} {{
      %by = arith.constant dense<{[*map(int, multipliers)]}> : tensor<32xi32>
      %shifts = arith.constant dense<{shifts}> : tensor<32xi8>
      %zero = arith.constant dense<0> : tensor<1xi32>
      %y = "tosa.rescale"(%x, %by, %shifts, %zero, %zero) <{{
        per_channel = true, scale32 = true, input_unsigned = false, output_unsigned = false,
        rounding_mode = #tosa.rounding_mode<DOUBLE_ROUND>
      }}> : ({type_}, tensor<32xi32>, tensor<32xi8>, tensor<1xi32>, tensor<1xi32>) -> {type_}
      return %y : {type_}
    }}"""
    values = rng.integers(limits.min, limits.max, (40, 32), np.int32)
    values[:3] = [[limits.max], [limits.min], [-1]]
    pipeline = Pipeline(MlirModel, tmp_path, text).refer(given=[[values]])
    with_kernels(pipeline, cpu)
    assert pipeline.benchmark().check.exact


@pytest.mark.parametrize("is_compact", [False, True])
def test_two_scans_of_one_shape_keep_their_own_values(tmp_path, is_compact):
    nodes = [
        helper.make_node("CumSum", ["x", "axis"], ["first"]),
        helper.make_node("MatMul", ["x", "w"], ["product"]),
        helper.make_node("CumSum", ["product", "axis"], ["second"]),
    ]
    x, *outputs = [(name, TensorProto.FLOAT, [3, 5]) for name in ("x", "first", "second")]
    weights = {"axis": np.array(1), "w": np.random.default_rng(0).random((5, 5), np.float32)}
    model = onnx_models.build(nodes, [x], outputs, weights)
    pipeline = Pipeline(OnnxModel, tmp_path, model.SerializeToString())
    assert "Matmuls" in with_kernels(pipeline, AVX2, is_compact)
    assert pipeline.verdict() == "verified"


def test_an_arg_max_of_bytes_compiles_to_the_same_module_every_time(tmp_path):
    b, op = Builder(), schema.BuiltinOperator
    heat, table = b.tensor("heat", [1, 36, 1], "int8", 0.5), b.tensor("table", [36, 4])
    peak = b.operator(
        op.ARG_MAX,
        [heat, b.tensor("axis", [], "int32", data=1)],
        b.tensor("peak", [1, 1], "int32"),
        schema.ArgMaxOptionsT(outputType=schema.TensorType.INT32),
    )
    row = b.operator(op.GATHER, [table, peak], b.tensor("row", [1, 1, 4]), schema.GatherOptionsT())
    weights = b.tensor("w", [3, 4], data=np.arange(12))
    y = b.tensor("y", [1, 3])
    b.operator(op.FULLY_CONNECTED, [row, weights, -1], y, schema.FullyConnectedOptionsT())
    pipeline = Pipeline(TfliteModel, tmp_path, b.export([heat, table], [y]))
    assert "Matmuls" in with_kernels(pipeline, AVX2)
    command = [COMPILER, pipeline.imported(), *HOST, "--compile-to=stream"]
    assert len({subprocess.check_output(command) for _ in range(8)}) == 1
    assert pipeline.verdict() == "verified"


@pytest.mark.parametrize("narrow", ["bf16", "f16"])
def test_a_constant_is_rounded_to_a_narrow_float(tmp_path, narrow):
    text = f"""func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {{
      %c = arith.constant dense<[0.37, -0.5, 1.00390625, 1234.5]> : tensor<4xf32>
      %n = arith.truncf %c : tensor<4xf32> to tensor<4x{narrow}>
      %w = arith.extf %n : tensor<4x{narrow}> to tensor<4xf32>
      %y = arith.mulf %x, %w : tensor<4xf32>
      return %y : tensor<4xf32>
    }}"""
    pipeline = Pipeline(MlirModel, tmp_path, text)
    assert with_kernels(pipeline, AVX2) == "Elementwise operations, fused into vector kernels: 1"
    assert pipeline.benchmark().check.exact


def elementwise(element, body):
    """The body reads %v0, and yields %y."""
    type_, each = f"tensor<19x{element}>", "affine_map<(i) -> (i)>"
    return f"""func.func @main(%x: {type_}) -> {type_} {{
      %empty = tensor.empty() : {type_}
      %all = linalg.generic {{indexing_maps = [{each}, {each}], iterator_types = ["parallel"]}}
          ins(%x : {type_}) outs(%empty : {type_}) {{
      ^bb0(%v0: {element}, %unused: {element}):
        {body}
        linalg.yield %y : {element}
      }} -> {type_}
      return %all : {type_}
    }}"""


@pytest.mark.parametrize("element", ["i32", "i64"])
def test_an_index_has_64_bits(tmp_path, element):
    body = f"""%i = arith.index_cast %v0 : {element} to index
        %at = linalg.index 0 : index
        %product = arith.muli %i, %at : index
        %divisor = arith.constant 37 : index
        %quotient = arith.divsi %product, %divisor : index
        %y = arith.index_cast %quotient : index to {element}"""
    values = np.random.default_rng(0).integers(2**30, 2**31, 19) << 8 * (element == "i64")
    pipeline = Pipeline(MlirModel, tmp_path, elementwise(element, body))
    pipeline.refer(given=[[values.astype(f"int{element[1:]}")]])
    assert "Elementwise" in with_kernels(pipeline, AVX2)
    assert pipeline.benchmark().check.exact


def test_a_body_may_be_deeper_than_pythons_stack(tmp_path):
    steps = [f"%v{n + 1} = arith.{('addi', 'muli')[n % 2]} %v{n}, %v0 : i32" for n in range(1200)]
    body = "\n".join([*steps, "%y = arith.addi %v1200, %v0 : i32"])
    pipeline = Pipeline(MlirModel, tmp_path, elementwise("i32", body))
    pipeline.refer(given=[[np.arange(19, dtype=np.int32)]])
    assert "Elementwise" in with_kernels(pipeline, AVX2)
    assert pipeline.benchmark().check.exact


@pytest.mark.parametrize(
    ("architecture", "features", "intrinsic"),
    [
        ("x86_64", "avx2", "pmadd"),
        ("x86_64", "avx2 avxvnni", "vpdpbusd"),
        ("x86_64", "avx2 avxvnni avx512bw", "pmadd"),
        ("aarch64", "dotprod i8mm", "sdot"),
        ("arm", "dsp", "smlad"),
        ("arm", "dsp mve", None),
    ],
)
def test_a_cpu_gets_its_best_instruction_that_a_kernel_can_use(architecture, features, intrinsic):
    best = cpus.describe(architecture, {*features.split()}).dot_product
    assert all(intrinsic in each for each in best.intrinsics.values()) if intrinsic else not best
