"""`bench diagnose`, on faults that IREE really has, and on some that are planted."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from iree_bench.mlir import iree_wheel
from tests.support import tflite_models

HEADER = '<ir_version: 9, opset_import: ["": 19]>'
SHUFFLE = """net (float[1, 18, 2, 2] x) => (float[1, 2, 6, 6] y) {
    before = Tanh(x)
    [shuffle] moved = DepthToSpace <blocksize = 3, mode = "CRD"> (before)
    y = Sigmoid(moved) }"""
WRAP = """net (float[3, 4] x) => (float[6, 7] y) {
    before = Tanh(x)
    [wrap] padded = Pad <mode = "wrap"> (before, pads)
    y = Sigmoid(padded) }"""
UNIQUE = "net (float[8] x) => (float[n] y) { before = Tanh(x) [distinct] y = Unique(before) }"
CHAIN = """net (float[n, 16] x) => (float[n, 16] y) {
    a = Relu(x)
    b = Sigmoid(a)
    [planted] c = Tanh(b)
    y = Add(c, x) }"""
# A compiler that computes a sine for a tanh, but only where its input or its flags have this text.
FAULTY = """#!/bin/sh
[ -f "$1" ] || exec {tools}/iree-compile "$@"
text=$(mktemp) && trap 'rm "$text"' EXIT
{tools}/iree-opt --mlir-print-debuginfo "$1" >"$text" && shift
! {{ echo "$*"; cat "$text"; }} | grep -qF -e '{where}' || sed -i 's/math.tanh/math.sin/; s/onnx.Tanh/onnx.Sin/' "$text"
{tools}/iree-compile "$text" "$@"
"""  # noqa: E501
PLANTED = {"preset": "stream.executable", "library": "optimize-bindings=false", "dynamic": "[?,16]"}
# What tflite_models.tiny_dense becomes.
CONVOLUTION = """!pixel = tensor<1x1x1x2xi8>
!sums = tensor<1x1x1x2xi32>
!weights = tensor<2x1x1x2xi8>
func.func @main(%x: !pixel) -> !sums {
  %w = tosa.const values(dense<[[[[-108, -38]]], [[[-58, -88]]]]> : !weights) : () -> !weights
  %bias = tosa.const values(dense<0> : tensor<1xi32>) : () -> tensor<1xi32>
  %x0 = tosa.const values(dense<0> : tensor<1xi8>) : () -> tensor<1xi8>
  %w0 = tosa.const values(dense<-78> : tensor<1xi8>) : () -> tensor<1xi8>
  %sums = tosa.conv2d %x, %w, %bias, %x0, %w0
    pad([0, 0, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(i32)
    : (!pixel, !weights, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> !sums
  %y = tosa.abs %sums : (!sums) -> !sums
  return %y : !sums
}"""
BUILD = """
X86 = P + "x86_64"
[iree_model(name = name, src = name + ".onnx") for name in ["shuffle", "wrap", "unique", "damaged"]]
iree_model(name = "convolution", src = "convolution.mlir")
iree_model(name = "abs", src = "abs.mlir")
iree_model(name = "dense", src = "dense.tflite")
iree_import(name = "bare", model = ":shuffle", repairs = False)
iree_import(name = "bare_wrap", model = ":wrap", repairs = False)
iree_platform(
    name = "bare_arm64",
    cpu = "cortex-a76",
    flags = ["--iree-llvmcpu-target-data-layout="],
    triple = "aarch64-unknown-linux-gnu",
)
[(
    iree_module(name = name + "_module", src = src, flags = flags, platform = platform),
    iree_benchmark(name = name + "_test", module = name + "_module", flags = QUICK),
) for name, src, platform, flags in [
    ("repaired", ":shuffle", X86, []),
    ("wrap", ":bare_wrap", X86, []),
    ("bare", ":bare", X86, []),
    ("unique", ":unique", X86, []),
    ("damaged", ":damaged", X86, []),
    ("narrowed", ":abs", X86, ["--iree-opt-level=O2", "--iree-input-demote-f32-to-f16"]),
    ("mistyped", ":abs", X86, ["--iree-opt-level=O2", "--iree-no-such-flag"]),
    ("other_cpu", ":abs", X86, ["--iree-llvmcpu-target-cpu-features=+xop"]),
    ("arm", ":dense", ":bare_arm64", []),
    ("arm_mlir", ":convolution", ":bare_arm64", []),
]]

iree_model(name = "chain", src = "chain.onnx", inputs = ["4x16xf32"])
iree_model(name = "any_chain", src = "chain.onnx", inputs = ["?x16xf32"])
[iree_toolchain(name = x, compiler = x + ".sh") for x in ["preset", "library", "dynamic"]]
iree_module(name = "in_preset", src = ":chain", compiler = ":preset", preset = "speed")
iree_module(name = "in_dynamic", src = ":any_chain", compiler = ":dynamic")
iree_cc_library(
    name = "in_library", src = ":chain", compiler = ":library", platform = P + "cortex_m4")
iree_benchmark(name = "preset_test", module = "in_preset", flags = QUICK)
iree_benchmark(name = "dynamic_test", module = "in_dynamic", flags = QUICK, shape = 5)
iree_benchmark(name = "library_test", module = "in_library")
"""


@pytest.fixture(scope="module")
def diagnose(workspace):
    wrap = onnx.parser.parse_model(HEADER + WRAP)
    # Raw data becomes a resource in MLIR, which the reproducer has to keep.
    wrap.graph.initializer.append(onnx.numpy_helper.from_array(np.array([1, 2, 2, 1]), "pads"))
    files = {
        "shuffle.onnx": onnx.parser.parse_model(HEADER + SHUFFLE).SerializeToString(),
        "wrap.onnx": wrap.SerializeToString(),
        "unique.onnx": onnx.parser.parse_model(HEADER + UNIQUE).SerializeToString(),
        "convolution.mlir": CONVOLUTION,
        "dense.tflite": tflite_models.tiny_dense(),
        "chain.onnx": onnx.parser.parse_model(HEADER + CHAIN).SerializeToString(),
    }
    tools = iree_wheel.compiler_tool("iree-compile").resolve().parent
    files |= {f"{x}.sh": FAULTY.format(tools=tools, where=where) for x, where in PLANTED.items()}
    workspace.package("faults", BUILD, files | {"damaged.onnx": files["wrap.onnx"][:50]})
    for name in PLANTED:
        (workspace.root / f"faults/{name}.sh").chmod(0o755)

    def run(name, folder, *options, status=0):
        target = f"//faults:{name}"
        return workspace.bench("diagnose", target, "--output", folder, *options, status=status)

    return run


def reproduce(folder):
    """With nothing on PATH but the system's tools, IREE's and Python."""
    tools = [iree_wheel.compiler_tool("iree-compile"), iree_wheel.runtime_tool("iree-run-module")]
    folders = [each.absolute().parent for each in [*tools, Path(sys.executable)]]
    path = os.pathsep.join([*map(str, folders), os.defpath])
    environment = {"PATH": path, "PYTHONPATH": os.environ["PYTHONPATH"]}
    return subprocess.run(folder / "reproduce.sh", env=environment, capture_output=True, text=True)


def test_a_wrong_node_is_named_and_its_reproducer_shows_the_fault(diagnose, tmp_path):
    printed = diagnose("bare_test", tmp_path / "my bug").stdout
    assert "The node 'shuffle' (DepthToSpace), number 2 of 3, is the first that fails." in printed
    assert len(onnx.load(tmp_path / "my bug/model.onnx").graph.node) == 1
    assert "iree-base-compiler==3.14.0" in (tmp_path / "my bug/report.md").read_text()
    finished = reproduce(tmp_path / "my bug")
    assert finished.returncode == 1
    assert "Mismatched elements" in finished.stderr

    # The script passes once the outputs are what it expects.
    (tmp_path / "my bug/output0.bin").replace(tmp_path / "my bug/expected0.bin")
    assert reproduce(tmp_path / "my bug").returncode == 0


def test_a_node_that_doesnt_compile_keeps_its_constants(diagnose, tmp_path):
    assert "'wrap' (Pad), number 2 of 3, is the first" in diagnose("wrap_test", tmp_path).stdout
    assert "dialect_resources" in (tmp_path / "model.mlir").read_text()
    assert "failed to legalize" in reproduce(tmp_path).stderr


def test_nothing_is_wrong(diagnose, tmp_path):
    assert "Nothing is wrong" in diagnose("repaired_module", tmp_path).stdout
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("target", ["other_cpu_module", "other_cpu_test"])
def test_a_module_for_another_cpu_isnt_run(diagnose, tmp_path, target):
    printed = diagnose(target, tmp_path).stdout
    assert "wasn't run. It uses xop, which this machine's CPU lacks." in printed


def test_a_refused_node_gets_a_reproducer(diagnose, tmp_path):
    printed = diagnose("unique_test", tmp_path).stdout
    assert "'distinct' (Unique): iree-compile died of SIGSEGV" in printed
    assert "Stack dump" in reproduce(tmp_path).stderr


@pytest.mark.parametrize(
    ("name", "flag"),
    [("narrowed", "--iree-input-demote-f32-to-f16"), ("mistyped", "--iree-no-such-flag")],
)
def test_a_flag_that_is_no_fault_of_irees(diagnose, tmp_path, name, flag):
    assert f"What breaks it is the flag {flag}." in diagnose(f"{name}_test", tmp_path).stdout
    assert not any(tmp_path.iterdir())


def test_mlir_gets_its_line_and_its_dispatch(diagnose, tmp_path):
    printed = diagnose("arm_mlir_test", tmp_path).stdout
    assert ".mlir:9:11' (tosa.conv2d), number 1 of 2, is the first that fails." in printed
    assert "in the dispatch main_dispatch_0" in printed


def test_the_platform_is_named_on_the_emulator(diagnose, tmp_path):
    printed = diagnose("arm_test", tmp_path).stdout
    assert "What breaks it is the platform bare_arm64." in printed
    assert "'product' (FULLY_CONNECTED), number 1 of 2" in printed


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("preset", "What breaks it is the preset speed."),
        pytest.param("library", "The model gives wrong numbers.", marks=pytest.mark.slow),
        pytest.param("dynamic", "The model gives wrong numbers.", marks=pytest.mark.slow),
    ],
)
def test_a_planted_node_is_named(diagnose, tmp_path, where, cause):
    printed = diagnose(f"{where}_test", tmp_path).stdout
    assert cause in printed
    assert "The node 'planted' (Tanh), number 3 of 4, is the first that fails." in printed


def test_out_of_time(diagnose, tmp_path):
    assert "Raise --budget" in diagnose("bare_test", tmp_path, "--budget=1", status=1).stdout


def test_bad_input(diagnose, tmp_path):
    assert "truncated or damaged" in diagnose("damaged_test", tmp_path, status=2).stderr
    assert "Name an iree_benchmark" in diagnose("wrap", tmp_path, status=2).stderr
    (tmp_path / "notes.txt").write_text("Mine.")
    assert "isn't an empty folder" in diagnose("bare_test", tmp_path, status=2).stderr
