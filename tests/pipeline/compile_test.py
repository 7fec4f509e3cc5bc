import shlex
import subprocess
from signal import SIGSEGV

import pytest

from iree_bench.base.errors import UserError
from iree_bench.compile.compiler import compile_module
from iree_bench.formats.mlir.model import MlirModel
from tests.support.pipeline import COMPILER, CPU, HOST, Pipeline, script

SCALE = """
func.func @f(%x: tensor<512xi32>) -> tensor<512xi32> {
  %w = arith.constant dense<WEIGHTS> : tensor<512xi32>
  %y = arith.muli %x, %w : tensor<512xi32>
  return %y : tensor<512xi32>
}""".replace("WEIGHTS", str(list(range(512))))


@pytest.fixture(scope="module")
def mlir(tmp_path_factory):
    return Pipeline(MlirModel, tmp_path_factory.mktemp("scale"), SCALE).imported()


@pytest.fixture
def vmfb(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/module.vmfb"


def refusal(compiler, mlir, flags, vmfb):
    with pytest.raises(UserError) as caught:
        compile_module(compiler, mlir, flags, vmfb)
    assert list(vmfb.parent.iterdir()) == []
    assert len(str(caught.value).splitlines()) <= 7
    return caught.value


def test_statistics_come_with_the_module(mlir, vmfb):
    report = compile_module(COMPILER, mlir, HOST, vmfb)
    assert report.compiler.startswith("3.14.")
    assert report.metrics["constant_size"].samples == [512 * 4]
    assert report.metrics["dispatch_count"].samples == [1]
    assert report.metrics["compile_time"].median > 0


def test_a_module_without_a_zip_directory_has_no_code_size(mlir, vmfb):
    report = compile_module(COMPILER, mlir, [*HOST, "--iree-vm-emit-polyglot-zip=false"], vmfb)
    assert "code_size" not in report.metrics


def test_kernels_in_a_static_library_have_no_code_size(mlir, vmfb, tmp_path):
    static = ["link-embedded=false", "link-static", f"static-library-output-path={tmp_path}/k.o"]
    flags = [*HOST, *(f"--iree-llvmcpu-{flag}" for flag in static)]
    metrics = compile_module(COMPILER, mlir, flags, vmfb).metrics
    assert "code_size" not in metrics
    assert metrics["dispatch_count"].samples == [1]


def test_only_a_module_without_kernels_has_a_code_size_of_zero(mlir, vmfb, tmp_path):
    assert compile_module(COMPILER, mlir, HOST, vmfb).metrics["code_size"].median > 1000
    identity = tmp_path / "identity.mlir"
    identity.write_text(
        "func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {return %x : tensor<4xf32>}"
    )
    assert compile_module(COMPILER, identity, HOST, vmfb).metrics["code_size"].samples == [0]


@pytest.mark.parametrize(
    "cause",
    [
        "--output-format=vm-c",
        "-output-format vm-asm",
        "--compile-to=flow",
        "--compile-mode=precompile",
        "--iree-vm-bytecode-module-output-format=flatbuffer-text",
    ],
)
def test_output_that_is_no_module_is_refused_with_its_flag(mlir, vmfb, cause):
    error = refusal(COMPILER, mlir, [*HOST, "--output-format=vm-bytecode", *cause.split()], vmfb)
    assert error.cause.startswith(f"With {cause}, the compiler writes no module")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--iree-opt-levl=O3", "Did you mean '--iree-opt-level=O3'?"),
        ("--iree-opt-level=O9", "not a valid optimization level"),
        ("--iree-llvmcpu-target-cpu-features=+avx3", "'+avx3' is not a recognized feature"),
        ("--help", "wrote no module"),
    ],
)
def test_a_mistyped_flag_is_refused(mlir, vmfb, flag, message):
    assert message in refusal(COMPILER, mlir, [*HOST, flag], vmfb).cause


def test_a_real_crash_gives_the_command_that_repeats_it(mlir, vmfb):
    error = refusal(
        COMPILER, mlir, ["--iree-hal-target-device=cuda", "--iree-cuda-target=h100"], vmfb
    )
    assert "died of SIGSEGV" in error.cause
    assert "Unknown CUDA target 'h100'" in error.cause
    command = shlex.split(error.remedy.splitlines()[-1])
    assert subprocess.run(command, capture_output=True).returncode == -SIGSEGV
    assert "a fault in IREE" in error.cause
    assert "bench diagnose" in error.remedy
    assert "Stack dump" not in str(error)


@pytest.mark.parametrize(("signal", "killed"), [("ABRT", False), ("KILL", True)])
def test_half_a_module_is_not_left_behind(mlir, vmfb, tmp_path, signal, killed):
    faulty = script(tmp_path, f'for last; do :; done; echo half >"$last"; kill -{signal} $$')
    assert refusal(faulty, mlir, HOST, vmfb).repeatable != killed


def test_a_missing_library_call_is_explained(tmp_path, vmfb):
    floats = (
        SCALE.replace("i32", "f32").replace("muli", "mulf").replace(str(list(range(512))), "3.0")
    )
    no_fpu = ["triple=riscv64", "cpu=generic-rv64", "cpu-features=+m"]
    flags = [*CPU, *(f"--iree-llvmcpu-target-{flag}" for flag in no_fpu)]
    with pytest.raises(UserError, match="undefined symbol: __mulsf3(.|\n)*libcalls = True"):
        compile_module(COMPILER, Pipeline(MlirModel, tmp_path, floats).imported(), flags, vmfb)


def test_a_page_of_ir_is_cut_short(mlir, vmfb, tmp_path):
    faulty = script(
        tmp_path, 'for i in $(seq 500); do printf "error $i: %09999d\\n" 0; done >&2; false'
    )
    assert len(refusal(faulty, mlir, HOST, vmfb).cause) < 1100
