"""bench ab, and the compilers that it chooses from."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import tflite_models
from tests.support.workspace import RULES

BUILD = """
iree_model(name = "m", src = "m.tflite")
iree_module(name = "native", src = ":m", flags = [])
iree_benchmark(name = "timed", module = ":native", flags = QUICK)

iree_model(name = "abs", src = "abs.mlir")
iree_module(name = "small", src = ":abs")
iree_benchmark(name = "small_test", module = ":small", flags = QUICK)
"""
OLD_RUNTIME = """
iree.wheel_file(
    name = "old_runtime",
    path = "iree/_runtime_libs/iree-run-module",
    requirement = "iree-base-runtime==3.6.0",
    sha256 = "4fd65f30f7a9f19418f8919ef14aefacb715a50d5e276be95313c1a807a75082",
)
use_repo(iree, "old_runtime")
"""
USE = f"--{RULES}compilers:use={RULES}compilers:"


def write_package(workspace, more=""):
    files = {"m.tflite": tflite_models.classifier()}
    workspace.package("ab", BUILD + more, files)


@pytest.fixture(autouse=True)
def _package(workspace):
    write_package(workspace)


def by_platform(finished):
    return {each["id"].split("/")[1]: each for each in json.loads(finished.stdout)["benchmarks"]}


def compiled_and_imported(finished):
    lines = [line for line in finished.stderr.splitlines() if line.startswith("SUBCOMMAND")]
    return [sum(step in line for line in lines) for step in ("Compiling //ab", "Importing")]


@pytest.mark.slow
def test_a_release_against_a_build_that_changes(workspace, tmp_path):
    def install(folder):
        """Real compilers, laid out as in a build tree."""
        for name in ("iree-compile", "iree-lld", "libIREECompiler.so"):
            file = next(folder.glob(f"**/{name}"))
            shutil.copy(file, build / ("lib" if name.endswith(".so") else "tools"))

    build = tmp_path / "iree-build"
    for folder in ("lib", "tools"):
        (build / folder).mkdir(parents=True)
    (build / "tools/libIREECompiler.so").symlink_to("../lib/libIREECompiler.so")  # For its RUNPATH.
    workspace.bazel(
        "build", "//ab:native", f"{RULES}compilers:3.13.0", "--output_groups=+iree_explain"
    )
    external = Path(workspace.bazel("info", "output_base").stdout.strip(), "external")
    built = Path(workspace.bazel("info", "output_path").stdout.strip())
    install(next(built.glob("*/bin/external/*/tools/locks/iree_compiler")))

    # So wide that it is soon decided, and no verdict rests on this machine's speed.
    arguments = (
        "--format=json",
        "--threshold=latency=1000%",
        "--threshold=code_size=50%",
        "--threshold=module_size=50%",
    )
    sides = "--base_compiler=3.13", f"--new_compiler={build}", "--output", tmp_path
    finished = workspace.bench("ab", "//ab:timed", *sides, *arguments, "--", "--subcommands")
    assert compiled_and_imported(finished) == [2, 0]
    found = by_platform(finished)["x86_64"]
    assert found["differences"][0].startswith("compiler: 3.13.0")
    assert found["differences"][1] == "runtime: 3.13.0 -> 3.14.0"
    assert "interval" in found["metrics"]["latency"]
    saved = workspace.bench("compare", tmp_path / "base.json", tmp_path / "new.json", *arguments)
    assert by_platform(saved)["x86_64"] == found

    install(next(external.glob("*iree_bench_iree_3_13_0/")))
    local = [f"{USE}local", f"--repo_env=IREE_BENCH_BUILD={build}"]
    rebuilt = workspace.bazel("build", "//ab:native", "--subcommands", *local)
    assert compiled_and_imported(rebuilt) == [1, 0]
    assert "Set it to the absolute path" in workspace.error("//ab:native", f"{USE}local")

    for tool in external.glob("*iree_bench_iree_3_13_0/runtime/iree/_runtime_libs/iree-*-module"):
        shutil.copy(tool, build / "tools")
    versions = workspace.results("//ab:timed", flags=local)["timed"]["versions"]
    assert (versions["compiler"][:6], versions["runtime"]) == ("3.13.0", "local build")


@pytest.mark.slow
def test_a_profile_with_another_release(workspace):
    flags = [f"{USE}3.13.0", f"--{RULES}platforms:profile"]
    assert workspace.results("//ab:timed", flags=flags)["timed"]["profile"]["kernels"][0]["layers"]


@pytest.mark.slow
def test_a_runtime_that_doesnt_match(workspace):
    workspace.extend_module(OLD_RUNTIME)
    pinned = f"{RULES}tools/locks:iree_compiler"
    toolchain = f"""iree_toolchain(
        name = "mixed",
        compiler = "{pinned}/iree-compile",
        compiler_data = ["{pinned}/iree-lld", "{pinned}/libIREECompiler.so"],
        run_module = "@old_runtime",
        runtime_version = "3.6.0",
        visibility = ["//visibility:public"],
    )"""
    write_package(workspace, more=toolchain)
    flags = [f"--{RULES}compilers:use=//ab:mixed"]
    reason = workspace.results("//ab:small_test", flags=flags, status=1)["small_test"]["reason"]
    assert reason.startswith("The compiler (3.14.0")
    assert "and the runtime (3.6.0) don't match" in reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "The two sides are the same"),
        (["--base_compiler=2.1"], "pip has no IREE 2.1.\nUse one of "),
        (["--new_compiler=nowhere"], "is no release, label or folder"),
        (["--base_flags=--no-such-flag"], "Nothing passed on the base side"),
    ],
)
def test_bad_input_exits_with_2(workspace, arguments, message):
    assert message in workspace.bench("ab", "//ab:timed", *arguments, status=2).stderr
