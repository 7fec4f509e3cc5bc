import json
import subprocess

import pytest

from tests.support.workspace import ABS, git

BUILD = """
iree_model(name = "m", src = "abs.mlir")
iree_module(name = "native", src = ":m")
iree_benchmark(name = "fine", module = ":native", flags = QUICK)
iree_benchmark(name = "too_big", module = ":native", flags = QUICK, budgets = {"module_size": 10})
iree_benchmark(name = "slow", module = ":native", flags = ["--benchmark_min_time=100s"])
iree_module(name = "mistyped", src = ":m", flags = ["--iree-opt-levl=O3"])
"""


@pytest.fixture(autouse=True)
def _package(workspace):
    workspace.package("cli", BUILD)


def test_paths_are_relative_to_where_the_user_stands(workspace):
    git(workspace.root, "init")
    git(workspace.root, "commit", "--allow-empty", "-m", "Start")
    table = workspace.bench("run", ":fine", "--output", "new folder/r.json", folder="cli").stdout
    assert table.splitlines()[2].split()[:4] == ["m", "x86_64", "fine", "cross-checked"]
    (result,) = json.loads((workspace.root / "cli/new folder/r.json").read_bytes())["results"]
    assert result["commit"] == git(workspace.root, "rev-parse", "@")


def test_repeats_share_a_row_and_are_all_kept(workspace):
    arguments = "//cli:fine", "--output=r.json", "--", "--runs_per_test=2"
    assert workspace.bench("run", *arguments).stdout.endswith("\n1 cross-checked\n")
    assert len(json.loads((workspace.root / "r.json").read_bytes())["results"]) == 2


def test_a_failure_keeps_the_other_results(workspace):
    flags = ["--zip_undeclared_test_outputs"]
    results = workspace.results("//cli:fine", "//cli:too_big", flags=flags, status=1)
    assert results["fine"]["status"] == "ok"
    assert "over its budget of 10" in results["too_big"]["reason"]


def test_an_earlier_runs_result_is_never_reported(workspace):
    assert workspace.results("//cli:fine")["fine"]["status"] == "ok"
    workspace.write("cli/abs.mlir", ABS[:-1])
    result = workspace.results("//cli:fine", status=1)["fine"]
    assert (result["status"], "metrics" in result) == ("failed", False)


def test_a_time_out_is_a_failed_result(workspace):
    result = workspace.results("//cli:slow", flags=["--test_timeout=2"], status=1)["slow"]
    # The second is for a test that was stopped before it could say.
    assert "ran out of time" in result["reason"] or "TIMEOUT" in result["reason"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "//cli:native"], "No benchmark came of //cli:native"),
        (["run", "//cli:nothing"], "No benchmark came of"),
        (["run", "//cli:fine", "--output", "cli"], "can't be written"),
        (["explain", "//cli:m"], "has nothing to explain"),
    ],
)
def test_bad_input_exits_with_2(workspace, arguments, message):
    assert message in workspace.bench(*arguments, status=2).stderr


def test_explained_commands_reproduce_the_benchmark(workspace, tmp_path):
    script = workspace.bench("explain", "//cli:fine").stdout
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, text=True)
    assert "BM_abs/" in printed
    assert (tmp_path / "case2_output0.bin").stat().st_size == 8 * 4
    workspace.bazel("build", "//cli:native")
    built = workspace.root / "bazel-bin/cli/native.vmfb"
    assert (tmp_path / "native.vmfb").read_bytes() == built.read_bytes()


def test_a_module_that_doesnt_compile_can_be_explained(workspace, tmp_path):
    assert "Did you mean '--iree-opt-level=O3'" in workspace.error("//cli:mistyped")
    script = workspace.bench("explain", "//cli:mistyped").stdout
    failed = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert "Did you mean '--iree-opt-level=O3'" in failed.stderr


@pytest.fixture
def uncached(workspace):
    """Bazel 7 can't get an output from a cache if its name isn't ASCII."""
    bazelrc = (workspace.root / ".bazelrc").read_text()
    workspace.write(".bazelrc", bazelrc + "build --disk_cache=\n")
    yield
    workspace.write(".bazelrc", bazelrc)


@pytest.mark.slow
@pytest.mark.usefixtures("uncached")
def test_any_legal_name(workspace, tmp_path):
    names = ["net@v2", "my net", "mod\u00e8le"]
    build = f"""
    NAMES = {json.dumps(names, ensure_ascii=False)}
    [iree_model(name = name, src = "abs.mlir") for name in NAMES]
    iree_benchmark_suite(
        name = "s",
        models = [":" + name for name in NAMES],
        platforms = [P + "x86_64", P + "riscv32"],
        flags = QUICK,
    )"""
    workspace.package("names", build)
    results = workspace.results("//names:s").values()
    assert sorted(each["model"] for each in results) == sorted(names * 2)
    assert {each["check"]["verdict"] for each in results} == {"cross-checked"}
    workspace.bench("ab", "//names:s", "--time_identical", "--budget=0")
    for name in names:
        script = workspace.bench("explain", f"//names:s_{name}_x86_64_default").stdout
        assert "BM_abs/" in subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, text=True)
