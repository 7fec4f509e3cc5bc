"""Nothing is done twice."""

import pytest

from tests.support.workspace import RULES

BUILD = """
iree_model(name = "m", src = "abs.mlir", atol = ATOL)
iree_import(name = "m_mlir", model = ":m")
iree_benchmark_suite(
    name = "five",
    models = [":m"],
    platforms = [P + p for p in ["x86_64", "cuda", "arm64", "riscv64", "riscv32"]],
)
iree_module(name = "native", src = ":m_mlir", platform = P + "x86_64")
iree_benchmark(name = "sync", module = ":native", flags = QUICK)
iree_benchmark(name = "task", module = ":native", threads = 2)
iree_module(name = "anywhere", src = ":m")
iree_platform(name = "board", triple = "riscv64-unknown-elf", cpu = "sifive-u74", abi = "lp64d")
platform(name = "ordinary", constraint_values = ["@platforms//cpu:ppc"])
"""


@pytest.fixture(autouse=True)
def _package(workspace):
    workspace.extend_module('bazel_dep(name = "platforms", version = "1.0.0")')
    workspace.package("once", BUILD.replace("ATOL", "None"))


def test_five_platforms_share_one_import(workspace):
    assert len(workspace.actions("IreeCompile", "//once:five_modules")) == 5
    (through_modules,) = workspace.actions("IreeImport", "//once:five_modules")
    assert workspace.actions("IreeImport", "//once:all") == [through_modules]
    for flag in ("--compilation_mode=opt", f"--platforms={RULES}platforms:riscv32"):
        assert workspace.actions("IreeImport", "//once:m", flag) == [through_modules]


def test_a_module_is_compiled_once_by_any_route(workspace):
    (direct,) = workspace.actions("IreeCompile", "//once:native")
    routes = "//once:native + //once:sync + //once:task"
    for flags in ([], ["-c", "opt"], [f"--{RULES}platforms:devices=cuda"]):
        assert workspace.actions("IreeCompile", routes, *flags) == [direct]
        assert workspace.actions("IreeCompile", "//once:sync", *flags) == [direct]


def test_only_what_changed_runs_again(workspace):
    def executed(*arguments):
        lines = workspace.bazel(*arguments, "--subcommands").stderr.splitlines()
        headings = "".join(line for line in lines if line.startswith("SUBCOMMAND"))
        return [
            step for step in ("Importing", "Compiling", "reference", "Testing") if step in headings
        ]

    assert executed("build", "//once:native") == ["Importing", "Compiling"]
    assert executed("build", "//once:native", "-c", "opt") == []
    assert executed("test", "//once:sync") == ["reference", "Testing"]
    assert executed("test", "//once:sync", "--cache_test_results=yes") == ["Testing"]
    workspace.package("once", BUILD.replace("ATOL", "0.01"))
    assert executed("test", "//once:sync") == ["reference", "Testing"]


@pytest.mark.parametrize(
    ("platform", "cpu"),
    [(f"{RULES}platforms:riscv32", "generic-rv32"), ("//once:board", "sifive-u74")],
)
def test_a_module_without_a_platform_follows_the_flag(workspace, platform, cpu):
    target = "//once:anywhere", f"--platforms={platform}"
    workspace.bazel("build", *target)
    (module,) = workspace.bazel("cquery", *target, "--output=files").stdout.split()
    request = (workspace.root / f"{module}.request.json").read_text()
    assert f"--iree-llvmcpu-target-cpu={cpu}" in request


def test_a_platform_that_isnt_irees_is_refused(workspace):
    error = workspace.error("//once:anywhere", "--platforms=//once:ordinary")
    assert "Declare it with iree_platform" in error
