import json
import shutil
import subprocess

import pytest

from tests.support.workspace import CHECKOUT

BUILD = """
iree_model(name = "m", src = "abs.mlir")
iree_module(name = "arm64", src = ":m", platform = P + "arm64")
iree_module(name = "rv32", src = ":m", platform = P + "riscv32")
iree_benchmark(name = "on_arm64", module = ":arm64", budgets = {"kernel_instructions": BUDGET})
iree_module(name = "rv64", src = ":m", platform = P + "riscv64")
iree_benchmark(name = "on_rv64", module = ":rv64")
iree_benchmark(name = "on_rv32", module = ":rv32")
"""
OWN_RUNTIME = """
iree_device(
    name = "board_runtime",
    run_module = "@run_module",
    benchmark_module = "@benchmark_module",
    sysroot = glob(["sysroot/usr/aarch64-linux-gnu/**"]),
    runtime_version = "3.14.0 for aarch64",
)
iree_benchmark(name = "own", module = ":arm64", device = ":board_runtime")
iree_benchmark(name = "own_2t", module = ":arm64", device = ":board_runtime", threads = 2)
"""
AARCH64_TOOL = """
iree.wheel_file(
    name = "{name}",
    requirement = "iree-base-runtime==3.14.0",
    platforms = ["manylinux_2_28_aarch64"],
    python_version = "3.12",
    path = "iree/_runtime_libs/{tool}",
    sha256 = "{sha256}",
)
use_repo(iree, "{name}")
"""
AARCH64_TOOLS = {
    "iree-run-module": "64d4d0f2d0f65e3026224f4bccbda4a507983a11e8cc7916d0bff4648196efb0",
    "iree-benchmark-module": "aaf5d5bd26691a4897991229ab4ef2b6c6029e70f685f331693a1848d7dea272",
}


@pytest.fixture(autouse=True)
def _package(workspace):
    workspace.package("emulated", BUILD.replace("BUDGET", "1000"))
    yield
    workspace.environment = {}
    workspace.extend_module("")


def count(result):
    assert result["check"]["verdict"] == "cross-checked"
    return result["metrics"]["kernel_instructions"]["samples"]


def test_emulation_is_a_cached_action_that_a_budget_doesnt_repeat(workspace):
    def headings(status):
        log = workspace.bazel("test", "//emulated:on_arm64", "--subcommands", status=status).stderr
        return "".join(line for line in log.splitlines() if line.startswith("SUBCOMMAND"))

    assert "Emulating" in headings(0)
    workspace.package("emulated", BUILD.replace("BUDGET", "1"))
    assert "Emulating" not in headings(3)
    action = workspace.bazel("aquery", "mnemonic(IreeEmulate, deps(//emulated:on_arm64))").stdout
    assert "no-cache" not in action
    assert "iree_bench_qemu/bin/qemu-aarch64" in action


def test_compiling_needs_neither_qemu_nor_the_bridge(workspace):
    dependencies = workspace.bazel("cquery", "deps(//emulated:arm64)").stdout
    assert "iree_bench_qemu" not in dependencies
    assert "tools/emulator:bridge" not in dependencies
    # A platform declares what a library would need of Zig, and no action of a module reads it.
    actions = workspace.bazel("aquery", "//emulated:arm64").stdout
    assert "IreeCompile" in actions
    assert "locks/zig" not in actions
    assert "builtins.o" not in actions


def test_a_missing_qemu_is_an_error_with_its_remedy(workspace, tmp_path):
    workspace.environment = {"IREE_BENCH_QEMU": str(tmp_path)}
    assert "//emulated:on_arm64: the emulator needs qemu-aarch64, and the QEMU from" in (
        workspace.error("//emulated:on_arm64")
    )
    assert workspace.results("//emulated:on_arm64", status=1)["on_arm64"]["status"] == "failed"


def test_a_qemu_given_by_label_is_the_one_used(workspace):
    workspace.write("own_qemu/BUILD.bazel", "")
    workspace.write("own_qemu/qemu-aarch64", "#!/bin/sh\nkill -KILL $$\n").chmod(0o755)
    workspace.extend_module('iree.qemu(binary = "//own_qemu:qemu-aarch64")')
    assert "qemu-aarch64 died of SIGKILL" in workspace.error("//emulated:on_arm64")


def test_explained_commands_give_the_same_count(workspace, tmp_path):
    result = workspace.results("//emulated:on_rv32")["on_rv32"]
    script = workspace.bench("explain", "//emulated:on_rv32").stdout
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
    assert count(json.loads((tmp_path / "rv32.outcome.json").read_bytes())) == count(result)
    assert result["emulated_cpu"].startswith("rv32,")
    assert "vlen=512" in result["emulated_cpu"]


@pytest.mark.skipif(not shutil.which("apt-get"), reason="The sysroot comes from apt.")
@pytest.mark.slow
def test_the_aarch64_wheels_runtime_counts_as_the_bridge_does(workspace, tmp_path):
    unpack = 'source "$0"; debian_update own; debian_unpack "$1" libstdc++6-arm64-cross'
    library, sysroot = CHECKOUT / "tools/bootstrap/debian.sh", workspace.root / "emulated/sysroot"
    subprocess.run(["bash", "-ec", unpack, library, sysroot], cwd=tmp_path, check=True)
    workspace.extend_module(
        "".join(
            AARCH64_TOOL.format(name=tool[5:].replace("-", "_"), tool=tool, sha256=sha256)
            for tool, sha256 in AARCH64_TOOLS.items()
        )
    )
    workspace.package("emulated", BUILD.replace("BUDGET", "1000") + OWN_RUNTIME)
    results = workspace.results("//emulated:own", "//emulated:own_2t", "//emulated:on_arm64")
    assert count(results["own"]) == count(results["own_2t"]) == count(results["on_arm64"])
    assert results["own"]["dispatch_instructions"] == results["on_arm64"]["dispatch_instructions"]
    assert results["own"]["versions"]["runtime"] == "3.14.0 for aarch64"
    assert results["own"]["id"] == "m/arm64/default/board_runtime/local-sync"
