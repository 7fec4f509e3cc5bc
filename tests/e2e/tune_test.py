"""bench tune, rewrites and peers."""

import re

import pytest

from tests.support import tflite_models

CUBE = """func.func @main(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %zero = arith.constant dense<0.0> : tensor<16x16xf32>
  %square = linalg.matmul ins(%x, %x : tensor<16x16xf32>, tensor<16x16xf32>)
      outs(%zero : tensor<16x16xf32>) -> tensor<16x16xf32>
  %cube = linalg.matmul ins(%square, %x : tensor<16x16xf32>, tensor<16x16xf32>)
      outs(%zero : tensor<16x16xf32>) -> tensor<16x16xf32>
  return %cube : tensor<16x16xf32>
}"""
BUILD = """
[(
    iree_model(name = name, src = "cube.mlir", atol = atol),
    iree_module(name = name + "_rv", src = name, platform = P + "riscv64"),
) for name, atol in {"strict": None, "careless": 1e9}.items()]

iree_model(name = "conv", src = "conv.tflite")
iree_module(name = "conv_rv", src = ":conv", platform = P + "riscv64",
    flags = ["-iree-opt-level", "O0"])
iree_benchmark(name = "counted", module = ":conv_rv", input_count = 1)
iree_benchmark_suite(name = "all", models = [":conv"], platforms = [P + "x86_64", P + "riscv64"],
    run_configs = {"sync": {"flags": QUICK}}, peer = True)
"""
SPACE = """
[shortcut]  # It returns after the first of the two dispatches.
choices.on.flags = ["--iree-flow-break-dispatch=@main:0"]
[fault]
choices.crash.flags = ["--iree-llvmcpu-number-of-threads=0"]
choices.endless.flags = ["--iree-hal-benchmark-dispatch-repeat-count=1000000"]
[idle]
choices.on.flags = ["--iree-opt-const-eval=true"]
"""
TIMED = "all_conv_x86_64_default_sync"


def write_package(workspace, more=""):
    files = {
        "cube.mlir": CUBE,
        "conv.tflite": tflite_models.convolution("float16"),
        "space.toml": SPACE,
        "mistyped.toml": '[k]\nchoices.c.flags = ["--iree-opt-levle=O3"]',
    }
    workspace.package("tune", BUILD + more, files)


@pytest.fixture
def tune(workspace):
    write_package(workspace)
    return lambda *arguments, **kwargs: workspace.bench("tune", *arguments, folder="tune", **kwargs)


def test_a_fast_but_wrong_candidate_loses(tune):
    arguments = "--space=space.toml", "--only=shortcut"
    careless = tune(":careless_rv", *arguments).stdout
    assert 'flags = [\n    "--iree-flow-break-dispatch=@main:0",\n]' in careless
    assert "The check is weak" in careless

    strict = tune(":strict_rv", *arguments).stdout
    assert re.search(r"failed: shortcut=on\n  Output 0, .* differs from", strict)
    assert "Keep the target as it is" in strict
    assert "flags = " not in strict


def test_faults_are_listed_and_a_duplicate_isnt_measured(tune, workspace):
    arguments = "--space=space.toml", "--only=fault", "--cpu_limit=5"
    printed = tune(":strict_rv", *arguments).stdout
    assert "failed: fault=crash\n  iree-compile died of SIGFPE" in printed
    assert "failed: fault=endless\n  iree-compile overran its limit of 5 CPU seconds" in printed

    def emulated():
        return {*workspace.root.glob("bazel-out/*/bin/external/*candidates/*.run.json")}

    before = emulated()
    duplicate = tune(":strict_rv", "--space=space.toml", "--only=idle")
    assert "idle=on: the same module as default" in duplicate.stderr
    assert emulated() == before != set()


def test_a_search_resumes_and_its_answer_can_be_pasted(tune, workspace):
    def modules():
        found = workspace.root.glob("bazel-out/*/bin/external/*candidates/*.vmfb")
        return {path: path.stat().st_mtime_ns for path in found}

    first = tune(":counted", "--only=rewrites").stdout
    built = modules()
    assert tune(":counted", "--only=rewrites").stdout == first
    assert modules() == built != {}

    imported, attributes = first[first.index("# Found by") :].split(
        "# In the iree_module //tune:conv_rv:"
    )
    assert '"-iree-opt-level",\n    "O0",' in attributes
    pasted = f"""{imported}
iree_module(name = "pasted", platform = P + "riscv64", {attributes})
iree_benchmark(name = "pasted_test", module = ":pasted")"""
    write_package(workspace, pasted)
    result = workspace.results("//tune:pasted_test")["pasted_test"]
    assert result["check"]["verdict"] == "verified"
    assert "float32_weights" in result["flags"]["mends"]
    (count,) = result["metrics"]["kernel_instructions"]["samples"]
    assert f"Its kernel_instructions is {count:,} (0." in first


def test_size_on_this_machine(tune):
    printed = tune(f":{TIMED}", "--objective=module_size", "--only=symbols").stdout
    assert re.search(r"\* +[\d.]+x .* [\d.]+ KiB \(0\.\d+x\) +symbols=stripped", printed)
    assert "--iree-llvmcpu-debug-symbols=false" in printed


def test_without_time_nothing_is_tried(tune):
    finished = tune(":counted", "--budget=0")
    assert "The time is up" in finished.stderr
    assert "1 tried" in finished.stdout


def test_a_suite_has_its_peer_on_this_machine_alone(workspace):
    write_package(workspace)
    results = workspace.results("//tune:all")
    assert {name: each.get("peer", {}).get("name") for name, each in results.items()} == {
        TIMED: "LiteRT 2.4.1",
        "all_conv_riscv64_default_sync": None,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([":conv"], "isn't one module or benchmark"),
        ([":counted", "--objective=latency"], "has no latency"),
        ([":counted", "--space=mistyped.toml", "--only=k"], "The compiler refuses k=c"),
    ],
)
def test_bad_input_exits_with_2(tune, arguments, message):
    assert message in tune(*arguments, status=2).stderr
