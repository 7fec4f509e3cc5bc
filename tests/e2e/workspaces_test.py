"""Follows the README, the tutorial and each example, as a reader would.

This file sorts last, since it installs what earlier tests must find missing.
"""

import itertools
import json
import re
import shutil
import subprocess

import pytest

from tests.support import tflite_models
from tests.support.workspace import CHECKOUT, example, git

KEPT = re.compile(r"\.bazelrc|bazel-.*")
AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "Test", "EMAIL": "test@example.com"}.items()
}


@pytest.fixture
def empty(workspace, tmp_path):
    """The shared workspace without its files, so that its wheels needn't be installed again."""

    def move(source, destination):
        for path in source.iterdir():
            if not KEPT.fullmatch(path.name):
                shutil.move(path, destination)

    for name in ("before", "after"):
        (tmp_path / name).mkdir()
    move(workspace.root, tmp_path / "before")
    yield workspace
    move(workspace.root, tmp_path / "after")
    move(tmp_path / "before", workspace.root)


def relocated(text):
    return re.sub(r"\.\./(\.\.|rules_iree_bench)", str(CHECKOUT), text)


def follow(workspace, page):
    """Writes each file that a page shows, and runs its commands. Yields how each block ended."""
    functions = ""
    for language, block in re.findall(r"^```(sh|starlark)\n(.*?)^```", page, re.M | re.S):
        block = relocated(block)
        if language == "starlark":
            workspace.write(block.split()[1], block)
            continue
        finished = subprocess.run(
            ["bash", "-ec", functions + block],
            cwd=workspace.root,
            env=workspace.full_environment() | AUTHOR,
            capture_output=True,
            text=True,
        )
        functions += "".join(re.findall(r"^\w+\(\) .*\n", block, re.M))
        # The caller judges a comparison, which exits with 1 on a regression.
        assert finished.returncode in (0, " ab " in block), finished.stdout + finished.stderr
        yield finished


def follow_example(workspace, name, steps=None):
    folder = CHECKOUT / "examples" / name
    for file in folder.iterdir():
        if file.is_file():
            contents = file.read_bytes()
            workspace.write(
                file.name, contents if b"\0" in contents else relocated(contents.decode())
            )
    page = (folder / "README.md").read_text()
    return [*itertools.islice(follow(workspace, page), steps)]


def only_result(path):
    (result,) = json.loads(path.read_bytes())["results"]
    assert result["status"] == "ok"
    return result


@pytest.mark.parametrize(
    "page", ["README.md", pytest.param("docs/firmware.md", marks=pytest.mark.slow), "docs/rules.md"]
)
def test_the_build_files_of_the_manual(empty, page):
    empty.write(
        "MODULE.bazel", relocated(example("MODULE.bazel", (CHECKOUT / "README.md").read_text()))
    )
    empty.write("BUILD.bazel", example("BUILD.bazel", (CHECKOUT / page).read_text()))
    empty.write("kws.tflite", tflite_models.classifier("int8"))
    results = empty.results("//...").values()
    found = {(each["platform"], each.get("check", {}).get("verdict")) for each in results}
    suite = {("x86_64", "verified"), ("riscv64", "verified"), ("cuda", None)}
    alone = {"README.md": "riscv32", "docs/firmware.md": "cortex_m4"}.get(page)
    assert found == ({(alone, "verified")} if alone else suite)


@pytest.mark.slow
def test_the_tutorial(empty, tmp_path):
    page = (CHECKOUT / "docs/tutorial.md").read_text()
    # No assertion is about latency, and a noisy machine would spend the whole budget on it.
    page = page.replace("\nbench ab ", "\nbench ab --threshold=latency=1000% ")
    # The checkout of the base revision goes to a home of its own, and is deleted with the test.
    with (empty.root / ".bazelrc").open("a") as bazelrc:
        bazelrc.write(own_home := f"run '--run_under=env IREE_BENCH_HOME={tmp_path}'\n")
    try:
        steps = follow(empty, page)
        _, _, added, run, test, flags, _ = (next(steps) for _ in range(7))
        state = [("diff",), ("reflog", "--all"), ("worktree", "list")]
        before = [git(empty.root, *command) for command in state]
        (revisions,) = steps
        after = [git(empty.root, *command) for command in state]
        # Here, since a second checkout of a base revision would install everything again.
        larger = ("ab", "//:host_test", "--base_revision=HEAD~", "--budget=0")
        empty.write("model.tflite", tflite_models.wide_dense())
        edited = empty.bench(*larger, status=1)
    finally:
        empty.write(".bazelrc", (empty.root / ".bazelrc").read_text().replace(own_home, ""))

    assert 'src = "model.tflite"' in added.stdout
    assert run.stdout.endswith("\n1 verified\n")
    assert "1 test passes" in test.stdout
    assert "compile flags: added --iree-llvmcpu-disable-distribution" in flags.stdout
    assert (empty.root / "ab/report.html").exists()
    assert "compile flags: added --iree-llvmcpu-debug-symbols=false" in revisions.stdout
    assert re.search(r"code_size .* improved", revisions.stdout)
    assert only_result(empty.root / "results/base.json")["pairing"]
    assert after == before
    assert "model: its file changed" in edited.stdout
    assert re.search(r"module_size .* regressed", edited.stdout)


def test_every_example_is_followed():
    names = {path.parent.name for path in CHECKOUT.glob("examples/*/MODULE.bazel")}
    assert names == {
        "compiler_ab",
        "firmware",
        "huggingface_llm",
        "onnx_huggingface",
        "pytorch_script",
        "tflite_riscv",
    }


def test_tflite_riscv(empty):
    follow_example(empty, "tflite_riscv")
    result = only_result(empty.root / "results.json")
    assert result["check"]["verdict"] == "verified"
    assert "vlen=256" in result["emulated_cpu"]
    assert result["metrics"]["kernel_instructions"]["samples"][0] > 1e6
    assert b"embedded-elf-riscv_64" in (empty.root / "bazel-bin/hand_module.vmfb").read_bytes()


def test_firmware(empty):
    # The second step needs a C compiler, and //tests/firmware:makefile_test takes the third.
    profiled, *_ = follow_example(empty, "firmware", steps=2 if shutil.which("gcc") else 1)
    result = only_result(empty.root / "results.json")
    found = {name: metric["samples"][0] for name, metric in result["metrics"].items()}
    assert result["check"]["exact"]
    assert found["accuracy"] == found["reference_accuracy"] == 464 / 500
    assert found["estimated_time"] == round(found["estimated_cycles"] / 80 * 1000)
    assert found["ram"] < found["tflite_micro_arena"]
    assert "The cycles are an estimate" in profiled.stdout
    assert re.search(r"18,432 +sequential/strokes", profiled.stdout)


@pytest.mark.slow
def test_tuning_a_library(empty):
    follow_example(empty, "firmware", steps=0)
    empty.write("space.toml", "[kernels]\nchoices.size.preset = 'size'")
    search = ["--objective=flash", "--space=space.toml", "--only=kernels"]
    tuned = empty.bench("tune", "//:fits", *search).stdout
    assert "# In the iree_cc_library //:digits:" in tuned
    assert 'preset = "size"' in tuned


@pytest.mark.slow
def test_onnx_huggingface(empty):
    follow_example(empty, "onnx_huggingface")
    result = only_result(empty.root / "results.json")
    assert result["check"]["verdict"] == result["peer"]["check"]["verdict"] == "verified"
    assert result["peer"]["name"].startswith("ONNX Runtime")


@pytest.mark.slow
def test_compiler_ab(empty):
    releases, scalar = follow_example(empty, "compiler_ab")
    assert "compiler: 3.13.0" in releases.stdout
    assert scalar.returncode == 1
    assert re.search(
        r"kernel_instructions .* regressed\n +\+[\d,]+ .*main_dispatch_", scalar.stdout
    )
    assert "1 regressed" in (empty.root / "scalar/comparison.md").read_text()
    assert "main_dispatch_" in (empty.root / "scalar/report.html").read_text()

    command = "ab", "//:suite", "--base_compiler=3.13", "--", "--subcommands"
    again = empty.bench(*command, status=releases.returncode).stderr
    assert "Testing //:suite" in again
    assert not re.search("SUBCOMMAND.*(Importing|Compiling|Emulating)", again)


@pytest.mark.slow
def test_pytorch_script(empty):
    follow_example(empty, "pytorch_script")
    check = only_result(empty.root / "results.json")["check"]
    assert (check["verdict"], check["reference"].split()[0]) == ("verified", "torch")


@pytest.mark.slow
def test_huggingface_llm(empty):
    follow_example(empty, "huggingface_llm")
    result = only_result(empty.root / "results.json")
    assert result["check"]["verdict"] == result["peer"]["check"]["verdict"] == "verified"
    assert result["metrics"]["tokens_per_second"]["unit"] == "per_second"
