import shutil

import pytest

from tests.support.workspace import RULES

BUILD = """
iree_model(name = "m", src = "abs.mlir")
iree_benchmark_suite(
    name = "matrix",
    models = [":m"],
    platforms = [P + "x86_64", P + "riscv32"],
    variants = {"default": [], "o3": ["--iree-opt-level=O3"]},
    run_configs = {"sync": {}, "2t": {"threads": 2}},
    flags = QUICK,
    tags = ["nightly"],
)

iree_module(name = "gpu", src = ":m", platform = P + "cuda")
alias(name = "gpu_alias", actual = ":gpu")
iree_benchmark(name = "on_gpu", module = ":gpu_alias")

[
    iree_benchmark_suite(
        name = name,
        models = [":m"],
        platforms = [P + "x86_64"],
        variants = {"good": [], "crash": ["--iree-hal-target-device=cuda", "--iree-cuda-target=h100"]},
        known_failures = {pattern: "h100 crashes the compiler" for pattern in patterns},
        flags = QUICK,
    )
    for name, patterns in {"known": ["m_x86_64_cr*"], "fixed": ["*"]}.items()
]

iree_benchmark_suite(
    name = "sizes",
    modules = {":gpu": {"tags": ["own"], "budgets": {"dispatch_count": 1}}, ":gpu_alias": {"budgets": {"module_size": 1}}},
    compile_only = True,
)
iree_module(name = "host", src = ":m")
iree_benchmark(name = "once", module = ":host", device = P + "emulator", input_count = 1)

iree_toolchain(name = "crashing", compiler = "crash.sh")
iree_module(name = "crashes", src = ":m", compiler = ":crashing")
"""  # noqa: E501
CRASH = '#!/bin/sh\nfor last; do :; done\necho half >"$last"\nkill -SEGV $$\n'


@pytest.fixture(autouse=True)
def _package(workspace):
    workspace.package("suites", BUILD)
    workspace.write("suites/crash.sh", CRASH).chmod(0o755)


def test_tags_select_from_the_matrix(workspace):
    results = workspace.results("//suites:matrix", flags=["--test_tag_filters=o3,-sync"])
    assert {result["id"]: result["status"] for result in results.values()} == {
        "m/x86_64/o3/host/2t": "ok",
        "m/riscv32/o3/emulator/2t": "ok",
    }
    measured = results["matrix_m_x86_64_o3_2t"]
    assert (measured["driver"], measured["threads"]) == ("local-task", 2)
    assert measured["flags"]["compile"][-1] == "--iree-opt-level=O3"
    tagged = workspace.bazel("query", 'attr(tags, "nightly", tests(//suites:all))').stdout
    assert len(tagged.splitlines()) == 8


def test_undeclared_hardware_is_skipped_and_listed(workspace):
    workspace.bazel("build", "//suites:gpu")
    table = workspace.bench("run", "//suites:on_gpu", status=1).stdout
    assert "skipped: //suites:on_gpu\n  No cuda device is declared" in table


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="This machine may have a GPU.")
def test_declared_hardware_that_is_absent_fails(workspace):
    flag = f"--{RULES}platforms:devices=android,cuda"
    result = workspace.results("//suites:on_gpu", flags=[flag], status=1)["on_gpu"]
    assert result["status"] == "failed"
    assert "CUDA driver library" in result["reason"]


def test_compile_only_needs_no_device_and_keeps_budgets(workspace):
    (result,) = workspace.results("//suites:sizes", flags=["--test_tag_filters=own"]).values()
    assert (result["id"], result["status"]) == ("m/cuda/default/none/compile", "ok")
    assert result["metrics"]["dispatch_count"]["samples"] == [1]
    assert "check" not in result
    assert "latency" not in result["metrics"]
    table = workspace.bench("run", "//suites:sizes", status=1).stdout
    assert "1 compiled" in table
    assert "over its budget of 1" in table


def test_a_benchmark_may_check_fewer_inputs_than_its_model_has(workspace):
    assert workspace.results("//suites:once")["once"]["check"]["input_count"] == 1


def test_a_known_failure_may_be_the_compilers(workspace):
    workspace.bazel("build", "//suites:known_modules")
    crash = workspace.results("//suites:known")["known_m_x86_64_crash"]
    assert (crash["status"], crash["known_failure"]) == ("failed", "h100 crashes the compiler")
    assert "Unknown CUDA target" in crash["reason"]


def test_an_unexpected_pass_fails(workspace):
    assert (
        "It passed"
        in workspace.results("//suites:fixed", status=1)["fixed_m_x86_64_good"]["reason"]
    )


def test_a_crashing_compiler_leaves_its_command_and_no_module(workspace):
    error = workspace.error("//suites:crashes")
    assert "//suites:crashes: crash.sh died of SIGSEGV" in error
    assert "\n  suites/crash.sh bazel-out/" in error
    assert not list(workspace.root.glob("bazel-out/*/bin/suites/*crashes.vmfb"))


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ('iree_benchmark_suite(name = "x")', "the suite is empty"),
        ('iree_benchmark_suite(name = "x", models = ["m"])', "the suite is empty"),
        (
            'iree_benchmark_suite(name = "x", modules = ["m"], run_configs = {})',
            "the suite is empty",
        ),
        (
            'iree_benchmark_suite(name = "x", modules = ["m"], models = ["m"])',
            "modules are already",
        ),
        ('iree_benchmark_suite(name = "x", modules = ["//a:m", "//b:m"])', "two benchmarks would"),
        (
            'iree_benchmark_suite(name = "x", modules = ["m"], known_failures = {"n*": "why"})',
            'known_failures has "n*", which matches no benchmark',
        ),
        ('iree_model(name = "x", src = "m", format = "caffe")', 'format = "caffe" is unknown'),
        ('iree_model(name = "x", src = "m.py")', "a Python source doesn't tell its framework"),
        ('iree_benchmark(name = "x", module = "m", threads = 0)', "threads = 0"),
        (
            'iree_benchmark(name = "x", module = "m", threads = 2, compile_only = True)',
            "compile_only runs nothing",
        ),
        ('iree_platform(name = "x", cpu = "generic")', "the llvm-cpu backend needs triple"),
        (
            'iree_platform(name = "x", cpu = "host", triple = "x86_64-linux")',
            "--iree-llvmcpu-target-cpu=host would cache",
        ),
    ],
)
def test_a_macro_refuses(workspace, declaration, message):
    workspace.package("mistake", declaration)
    assert f"//mistake:x: {message}" in workspace.error("//mistake:all")
