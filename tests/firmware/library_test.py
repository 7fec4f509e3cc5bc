"""Libraries, from a model's file to their figures under QEMU."""

import io
import struct
import subprocess

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from iree_bench.base.errors import UserError
from iree_bench.check import manifest
from iree_bench.devices.device import Unlocked
from iree_bench.firmware import linking
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.tflite.model import TfliteModel
from iree_bench.harness import checking
from iree_bench.harness.library import read_cases
from tests.presets.random_graphs import float_onnx, quantized_tosa
from tests.support import onnx_models, tflite_models
from tests.support.libraries import Library, medians
from tests.support.pipeline import script

# It has a loop, a copy, a constant output, an output that is an input, and an unused input. Its
# kernel calls IREE's libm and Zig's.
PLUMBING = """
func.func @f(%x: tensor<4x6xf32>, %unused: tensor<i32>)
    -> (tensor<8x6xf32>, tensor<4x6xf32>, tensor<2xi64>, tensor<1x6xf32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %five = arith.constant 5 : index
  %y = scf.for %i = %zero to %five step %one iter_args(%a = %x) -> tensor<4x6xf32> {
    %b = stablehlo.abs %a : tensor<4x6xf32>
    %c = stablehlo.power %b, %x : tensor<4x6xf32>
    %least = arith.minnumf %c, %x : tensor<4x6xf32>
    %d = stablehlo.tanh %least : tensor<4x6xf32>
    scf.yield %d : tensor<4x6xf32>
  }
  %both = tensor.concat dim(0) %y, %x : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<8x6xf32>
  %pair = arith.constant dense<[1, -2]> : tensor<2xi64>
  %row = tensor.extract_slice %y[1, 0][1, 6][1, 1] : tensor<4x6xf32> to tensor<1x6xf32>
  return %both, %x, %pair, %row : tensor<8x6xf32>, tensor<4x6xf32>, tensor<2xi64>, tensor<1x6xf32>
}"""
NO_KERNELS = "func.func @f(%x: tensor<3xi8>) -> tensor<3xi8> { return %x : tensor<3xi8> }"
NEEDS_RUNTIME = {
    "depends on a tensor's values": """
func.func @f(%x: tensor<4xf32>, %which: tensor<i1>) -> tensor<4xf32> {
  %flag = tensor.extract %which[] : tensor<i1>
  %y = scf.if %flag -> tensor<4xf32> {
    %a = stablehlo.tanh %x : tensor<4xf32>
    scf.yield %a : tensor<4xf32>
  } else {
    %b = stablehlo.exponential %x : tensor<4xf32>
    scf.yield %b : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}""",
    "has a dynamic shape": """
func.func @f(%x: tensor<8xf32>, %count: tensor<i32>) -> tensor<?xf32> {
  %n = tensor.extract %count[] : tensor<i32>
  %size = arith.index_cast %n : i32 to index
  %y = tensor.extract_slice %x[0][%size][1] : tensor<8xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}""",
    "keeps state": """
util.global private mutable @total = dense<1.0> : tensor<4xf32>
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %before = util.global.load @total : tensor<4xf32>
  %after = arith.addf %before, %x : tensor<4xf32>
  util.global.store %after, @total : tensor<4xf32>
  return %after : tensor<4xf32>
}""",
}
TWO_MODELS = """
#include "first.h"
#include "second.h"

static union { first_arena first; second_arena second; } shared;
static const int8_t given[FIRST_INPUT0_LENGTH] = {INPUT};
static const int shape[FIRST_INPUT0_RANK] = FIRST_INPUT0_SHAPE;

static void call(long number, long a, const void *b, long c) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
}

__attribute__((force_align_arg_pointer)) void _start(void) {
  for (int i = 0; i < shape[1]; ++i) first_input0(&shared.first)[i] = given[i];
  int status = first_run(&shared.first);
  call(1, 1, first_output0(&shared.first), FIRST_OUTPUT0_BYTES);
  for (int i = 0; i < shape[1]; ++i) second_input0(&shared.second)[i] = given[i];
  status |= second_run(&shared.second);
  call(1, 1, second_output0(&shared.second), SECOND_OUTPUT0_BYTES);
  const float scale = FIRST_OUTPUT0_SCALE;
  call(1, 1, &scale, sizeof scale);
  status |= first_run((first_arena *)(shared.first.bytes + 4)) != 1;
  call(60, status | (FIRST_OUTPUT0_ZERO_POINT != -128), 0, 0);
}
"""


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    return Library(TfliteModel, folder, tflite_models.classifier("int8")).build()


@pytest.mark.parametrize(
    ("platform", "seed"),
    [("cortex_m4", 0), ("cortex_m4", 1), ("cortex_m55", 0), ("riscv32_imc", 0)],
)
def test_a_presets_random_quantized_graph_is_exact(tmp_path, platform, seed):
    built = Library(MlirModel, tmp_path, quantized_tosa(seed))
    check = built.build(platform, ["speed", "size"][seed]).emulate().check
    assert check.exact, check.note
    assert any("dot products" in each for each in built.applied) == (platform == "cortex_m4")


@pytest.mark.parametrize("platform", ["cortex_m4", "riscv32_imc"])
def test_uint8_weights_stay_a_byte_each(tmp_path, platform):
    built = Library(TfliteModel, tmp_path, tflite_models.uint8_dense(64)).build(platform, "speed")
    assert built.emulate().check.exact
    assert 64 * 64 < built.sizes["constant_size"] < 64 * 64 * 1.25


@pytest.mark.parametrize(("platform", "preset"), [("cortex_m4", None), ("riscv32_imc", "speed")])
def test_a_random_float_graph_verifies(tmp_path, platform, preset):
    built = Library(OnnxModel, tmp_path, float_onnx(3))
    assert built.build(platform, preset).emulate().check.verdict == "verified"


def test_a_preset_multiplies_dequantized_tensors_as_integers(tmp_path):
    built = Library(OnnxModel, tmp_path, onnx_models.quantized_dense().SerializeToString())
    assert built.build("cortex_m4", "speed").emulate().check.verdict == "verified"
    assert any("dot products" in each for each in built.applied)


def test_weights_that_are_resources(tmp_path):
    values = np.arange(600, dtype=np.float32).tobytes().hex()
    text = f"""func.func @f(%x: tensor<600xf32>) -> tensor<600xf32> {{
      %w = arith.constant dense_resource<w> : tensor<600xf32>
      %y = arith.mulf %x, %w : tensor<600xf32>
      return %y : tensor<600xf32>
    }}
    {{-# dialect_resources: {{ builtin: {{ w: "0x04000000{values}" }} }} #-}}"""
    assert Library(MlirModel, tmp_path, text).build().emulate().check.exact


@pytest.mark.parametrize("text", [PLUMBING, NO_KERNELS], ids=["plumbing", "no kernels"])
def test_host_code_is_unrolled(tmp_path, text):
    check = Library(MlirModel, tmp_path, text).build().emulate().check
    assert all(each.passed for each in check.outputs)
    assert [each.name for each in check.outputs if each.weak] == ["output2"] * (text == PLUMBING)


@pytest.mark.parametrize("reason", NEEDS_RUNTIME)
def test_a_model_that_needs_the_runtime_is_refused(tmp_path, reason):
    with pytest.raises(UserError, match=f"needs IREE's runtime, since .*{reason}"):
        Library(MlirModel, tmp_path, NEEDS_RUNTIME[reason]).build()


def test_it_runs_in_its_ram_and_in_no_less(classifier):
    found, (program, _) = medians(classifier.emulate()), classifier.program()
    cases = read_cases(classifier.emulated_run())
    stack = found["ram"] - classifier.sizes["arena_size"]
    expected = manifest.output_file(classifier.files.reference, 0, 0).read_bytes()
    assert program.infer(cases, stack)[0] == [expected]
    for less in 64, 1024:
        with pytest.raises(UserError, match="outside its arena and its stack"):
            program.infer(cases, stack - less)


def test_the_count_is_that_of_single_steps(classifier, tmp_path):
    outcome, (program, device) = classifier.emulate(), classifier.program()
    stepping = "-singlestep" if device.qemu.complaint("-one-insn-per-tb") else "-one-insn-per-tb"
    start, end = program.layout.code
    options = [stepping, "-d", "exec,nochain", "-dfilter", f"{start}..{end - 1}"]
    case = read_cases(classifier.emulated_run())[:1]
    device.options = [*options, "-D", str(tmp_path / "log")]
    program.infer(case, 4096)
    count = (tmp_path / "log").read_bytes().count(b"Trace ")
    assert medians(outcome)["kernel_instructions"] == count
    assert sum(outcome.dispatch_instructions.values()) == count
    assert sum(each.instructions for each in outcome.layers) == count


def test_each_layer_has_its_figures(classifier):
    outcome = classifier.emulate()
    assert [(x.name, x.multiply_accumulates) for x in outcome.layers] == [
        ("logits", 128),
        ("scores", 0),
    ]
    cycles = medians(outcome)["estimated_cycles"]
    assert sum(each.estimated_cycles for each in outcome.layers) == pytest.approx(cycles, abs=4)
    assert 1 <= cycles / medians(outcome)["kernel_instructions"] < 2  # As on any Cortex-M4.
    assert outcome.estimate.cpu == "cortex-m4"


def test_without_an_estimate_the_rest_stands(classifier, tmp_path):
    for llvm, why in {None: "IREE_BENCH_LLVM", script(tmp_path, "exit 3"): "exited with 3"}.items():
        outcome = classifier.emulate(llvm=llvm)
        assert why in outcome.note
        assert {"ram", "kernel_instructions", "stack_size"} == outcome.metrics.keys()


def test_a_wrong_library_gets_no_number(tmp_path):
    built = Library(TfliteModel, tmp_path, tflite_models.classifier("int8")).build()
    other = Library(TfliteModel, tmp_path, tflite_models.classifier("int8", seed=1)).build()
    built.compiled.output.write_bytes(other.compiled.output.read_bytes())
    outcome = built.emulate()
    assert (outcome.check.verdict, outcome.metrics) == ("failed", {})


def test_it_has_one_global_symbol_and_needs_none(tmp_path):
    built = Library(MlirModel, tmp_path, PLUMBING).build("riscv32_imc")  # It has no floats.
    archive = built.compiled.archive.read_bytes()
    elf = ELFFile(io.BytesIO(archive[archive.index(b"\x7fELF") :]))
    symbols = [*elf.get_section_by_name(".symtab").iter_symbols()]
    assert "__mulsf3" in {each.name for each in symbols}
    assert [x.name for x in symbols if x["st_info"]["bind"] != "STB_LOCAL"] == ["model_run"]
    assert {x.name for x in elf.iter_sections() if x["sh_flags"] & 2 and x["sh_size"]} == {
        ".text.model",
        ".rodata.model",
    }


def test_two_models_share_a_program_and_an_arena(tmp_path):
    given, expected, words = np.arange(-80, 80, 10, np.int8).reshape(1, 16), b"", []
    for seed, name in enumerate(["first", "second"]):
        built = Library(TfliteModel, tmp_path, tflite_models.classifier("int8", seed=seed))
        built.build("x86_64", prefix=name).refer(given=[[given]])
        expected += manifest.output_file(built.files.reference, 0, 0).read_bytes()
        words += [f"-I{built.folder}", built.compiled.archive]
    (source := tmp_path / "main.c").write_text(
        TWO_MODELS.replace("{INPUT}", f"{{{str(given.tolist())[2:-2]}}}")
    )
    options = ["--target=x86_64-linux", "-ffreestanding", "-Wall", "-Werror", "-c", *words[::2]]
    subprocess.check_call([linking.zig(), "clang", *options, source, "-o", tmp_path / "main.o"])
    subprocess.check_call([linking.zig(), "ld.lld", "main.o", *words[1::2]], cwd=tmp_path)
    qemu = built.emulated_run().emulator.qemu
    printed = subprocess.check_output([qemu, "-cpu", "max", tmp_path / "a.out"])
    assert expected[:8] != expected[8:]
    assert printed == expected + struct.pack("f", 1 / 256)


def test_the_same_model_gives_the_same_bytes(classifier, tmp_path):
    again = Library(TfliteModel, tmp_path, tflite_models.classifier("int8")).build()
    for name in "archive", "header", "output", "layout", "layers":
        first, second = (getattr(each.compiled, name) for each in (classifier, again))
        assert first.read_bytes() == second.read_bytes()


def test_a_device_that_isnt_the_emulator_checks_it_too(tmp_path):
    built = Library(TfliteModel, tmp_path, tflite_models.classifier("int8")).build("x86_64")
    assert checking.check(Unlocked(tmp_path), built.refer().run()).exact
