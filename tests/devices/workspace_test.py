"""A user's workspace benchmarks BlazeFace on the board and the phone."""

import os
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest

from tests.devices.on_servers import model
from tests.devices.servers import BIG, LITTLE, wait_until, write
from tests.support.workspace import RULES, Workspace, scratch_folder

AARCH64 = 183
FLAG = f"--{RULES}platforms:"
BUILD = """
exports_files(["iree-run-module", "iree-benchmark-module"])
iree_device(name = "board", kind = "ssh", architecture = "x86_64", cores = "big",
    governor = "performance", folder = {board!r})
iree_device(name = "phone", kind = "adb", architecture = "x86_64", cores = [{little}],
    folder = {phone!r}, run_module = "iree-run-module", benchmark_module = "iree-benchmark-module")
iree_device(name = "stuck", kind = "ssh", architecture = "x86_64", hardware = "board",
    governor = "performance", folder = {board!r}, run_module = "hang", benchmark_module = "hang")
iree_device(name = "pi", kind = "ssh", architecture = "aarch64", hardware = "board",
    folder = {board!r})

iree_benchmark_suite(name = "face", modules = ["{rules}models:blazeface_x86_64"],
    run_configs = {{name: {{"device": name}} for name in ["board", "phone"]}})

iree_model(name = "abs", src = "abs.mlir")
iree_platform(name = "newer", triple = "x86_64-unknown-linux-gnu", cpu = "x86-64-v3",
    cpu_features = ["+amx-tile"])
[(
    iree_module(name = name + "_module", src = ":abs", platform = platform),
    iree_benchmark(name = name, module = name + "_module", device = device, flags = QUICK),
) for name, platform, device in [
    ("on_pi", P + "arm64", ":pi"),
    ("on_stuck", P + "x86_64", ":stuck"),
    ("on_android", P + "android_arm64", None),
    ("too_new", ":newer", ":board"),
    ("interpreted", P + "vmvx", ":board"),
]]
"""


@pytest.fixture(scope="module")
def workspace(board, phone):
    with scratch_folder() as folder:
        workspace = Workspace(folder / "workspace", {"IREE_BENCH_ADDRESS_PHONE": phone.address})
        places = {"board": str(board.folder.parent), "phone": str(phone.folder.parent)}
        workspace.package("p", BUILD.format(rules=RULES, little=LITTLE, **places))
        for tool in (model().files.run_module, model().files.benchmark_module):
            shutil.copy(tool, workspace.root / "p")
        write(workspace.root / "p/hang", "#!/bin/sh\nexec sleep 600", 0o755)
        yield workspace
        workspace.bazel("shutdown")


@pytest.fixture
def declared(board, phone):
    yield [f"{FLAG}devices=board,phone,android", f"{FLAG}address=board={board.address}"]
    assert board.is_clean()
    assert phone.is_clean()


def test_a_real_model_is_verified_and_pinned_on_both(workspace, declared):
    results = workspace.results("//p:face", flags=declared)
    found = {
        each["device"]: (each["check"]["verdict"], each["machine"]["pinned_cores"])
        for each in results.values()
    }
    assert found == {"board": ("verified", [BIG]), "phone": ("verified", [LITTLE])}
    assert "127.0.0.1" not in str(results)


def test_each_failure_is_its_benchmarks_alone(workspace, declared):
    names = ["on_pi", "on_stuck", "too_new", "interpreted"]
    flags = [*declared, "--test_timeout=15"]
    results = workspace.results(*(f"//p:{name}" for name in names), flags=flags, status=1)
    assert "is x86_64, and its iree_device says aarch64" in results["on_pi"]["reason"]
    assert "ran out of time" in results["on_stuck"]["reason"]
    assert results["interpreted"]["check"]["verdict"] == "cross-checked"
    if "amx_tile" not in Path("/proc/cpuinfo").read_text():
        assert "lacks amx-tile" in results["too_new"]["reason"]

    runfiles = workspace.root / "bazel-bin/p/on_pi.sh.runfiles"
    (tool,) = runfiles.glob("*aarch64/3.14.0/_runtime_libs/iree-run-module")
    assert struct.unpack_from("<H", tool.read_bytes(), 18) == (AARCH64,)


def test_ctrl_c(workspace, declared, board):
    bazel = workspace.start("test", "//p:on_stuck", *declared)
    (run,) = wait_until(lambda: [*board.folder.glob("run.*")])
    wait_until(lambda: "performance" in board.governors())
    os.killpg(bazel.pid, signal.SIGINT)
    assert bazel.wait(60)
    wait_until(lambda: not run.exists() and board.is_clean())


@pytest.mark.slow
def test_two_builds_are_compared_on_the_board(workspace, declared):
    arguments = "--new_flags=--iree-opt-level=O2", "--time_identical", "--budget=0"
    compared = workspace.bench("ab", "//p:interpreted", *arguments, "--", *declared)
    assert re.search(r"/board/.*: [1-9]\d* rounds", compared.stderr)
    assert "over ssh" in workspace.bench("explain", "//p:interpreted", "--", *declared).stdout


@pytest.mark.slow
def test_a_benchmark_is_diagnosed_on_the_board(workspace, declared):
    diagnosed = workspace.bench("diagnose", "//p:interpreted", "--", *declared)
    assert "its outputs match the reference" in diagnosed.stdout
    assert "aarch64" in workspace.bench("diagnose", "//p:on_pi", "--", *declared, status=2).stderr


@pytest.mark.slow
def test_the_stock_phone_takes_its_runtime_from_flags(workspace, declared):
    assert "android_run_module" in workspace.error("//p:on_android", *declared)
    tools = [f"{FLAG}android_{each}_module=//p:iree-{each}-module" for each in ("run", "benchmark")]
    workspace.bazel("build", "//p:on_android", *declared, *tools)
    assert (
        "p/iree-run-module"
        in (workspace.root / "bazel-bin/p/on_android.benchmark.json").read_text()
    )


def test_undeclared_they_are_skipped(workspace):
    results = workspace.results("//p:face", "//p:on_android", status=1)
    assert [each["status"] for each in results.values()] == ["skipped"] * 3
