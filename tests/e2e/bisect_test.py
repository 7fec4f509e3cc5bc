"""bench bisect and bench diff."""

import re
import shlex
import signal
import time

import pytest

from tests.support import tflite_models
from tests.support.workspace import LOAD, RULES, git

BUILD = """
iree_model(name = "conv", src = "conv.tflite")
iree_module(name = "rv", src = ":conv", platform = P + "riscv64", flags = FLAGS)
iree_benchmark(name = "counted", module = ":rv", input_count = 1)
iree_module(name = "native", src = ":conv", flags = FLAGS)
iree_benchmark(name = "timed", module = ":native")
"""
SLOWER = "--iree-llvmcpu-disable-distribution --iree-llvmcpu-target-cpu-features=+m,+a,+f,+d,+c"
MODEL = {"conv.tflite": tflite_models.convolution("float32")}


@pytest.fixture(autouse=True)
def _package(workspace):
    workspace.package("cause", BUILD.replace("FLAGS", "[]"), MODEL)


def commit(repository, subject, **files):
    for name, text in files.items():
        (repository / name).write_text(text)
    git(repository, "add", ".")
    git(repository, "commit", "--allow-empty", "-m", subject)
    return git(repository, "rev-parse", "HEAD")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def marks(printed):
    return re.findall(r"^  (good|bad|skipped) ", printed, re.MULTILINE)


@pytest.mark.slow
def test_over_the_commits_of_a_compiler_with_an_interruption(workspace, tmp_path):
    """The compiler is the real one, behind a script that adds each commit's flags."""
    workspace.bazel("build", "//cause:rv", "--output_groups=iree_explain")  # It has the compiler.
    output = workspace.bazel("info", "output_path").stdout.strip()
    real = f"{output}/*/bin/external/*/tools/locks/iree_compiler"
    (iree := tmp_path / "iree").mkdir()
    git(iree, "init")
    script = f'#!/bin/sh\nset -- {real}/iree-compile "$@"\nexec "$@" FLAGS\n'
    commits = [
        commit(iree, "Good", compiler=script.replace("FLAGS", "")),
        commit(iree, "Harmless"),
        commit(iree, "Broken", compiler=""),
        commit(iree, "Repaired", compiler=script.replace("FLAGS", "")),
        commit(iree, "Slower", compiler=script.replace("FLAGS", SLOWER)),
    ]
    log, hold = tmp_path / "built", tmp_path / "hold"
    command = (
        f"git log -1 --format=%s >>{log}; test -s compiler ||"
        f" {{ while [ -e {hold} ]; do sleep 0.1; done; exit 1; }};"
        ' install -D compiler "$IREE_BENCH_BUILD/tools/iree-compile"'
    )
    arguments = ["bisect", "//cause:counted", f"--good={commits[0]}", "--bad=HEAD"]
    arguments += [f"--iree_checkout={iree}", f"--build_command={command}"]
    arguments += ["--", f"--sandbox_add_mount_pair={output}"]
    before = contents(iree)

    hold.touch()
    with workspace.start("run", f"{RULES}tools:bench", "--", *arguments) as bench:
        while not (log.exists() and "Broken" in log.read_text()):
            assert bench.poll() is None
            time.sleep(0.1)
        bench.send_signal(signal.SIGTERM)
    hold.unlink()
    printed = workspace.bench(*arguments).stdout
    assert log.read_text().split() == ["Good", "Slower", "Broken", "Broken", "Repaired"]
    assert marks(printed) == ["good", "skipped", "good", "bad"]
    assert f"The first bad commit is {commits[4][:12]} Slower" in printed
    assert re.search(r"\+[\d,]+ \(\+[\d.]+%\)  \S+ \(main_dispatch_", printed)
    assert contents(iree) == before


@pytest.mark.slow
def test_ab_names_a_layer_and_diff_shows_its_kernel(workspace, tmp_path):
    finished = workspace.bench("ab", "//cause:counted", f"--new_flags={SLOWER}", status=1)
    layer, kernel = re.search(r"%\)  (\S+) \((main_dispatch_\w+)\)", finished.stdout).groups()
    suggested = shlex.split(finished.stderr.splitlines()[-1])[4:]
    printed = workspace.bench(*suggested, "--output", tmp_path).stdout
    assert f"        {kernel}\nLayers: {layer}\nCost: " in printed
    assert re.search(
        r"^- linalg.*vector_common_parallel.*\n(.*\n)*\+ linalg", printed, re.MULTILINE
    )
    assert re.search(r"^  fmadd\.s +0 +[1-9]", printed, re.MULTILINE)
    assert f"  func.func @{kernel}" in printed.replace("- func", "  func")
    assert ["vsetivli" in (tmp_path / f"{x}.s").read_text() for x in ("base", "new")] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bisect", "//cause:counted", "--good=3.12", "--bad=3.99"], "pip has no IREE 3.99"),
        (["bisect", "//cause:counted", "--good=3.14", "--bad=3.12"], "isn't older than 3.12.0"),
        (["diff", "//cause:all", "--new_preset=size"], "Name one of them: //cause:counted"),
    ],
)
def test_bad_input_exits_with_2_and_builds_nothing(workspace, arguments, message):
    said = workspace.bench(*arguments, status=2).stderr
    assert message in said
    assert "PASSED" not in said


@pytest.mark.slow
def test_over_a_workspaces_commits_to_a_range(new_workspace):
    own = new_workspace()
    own.write(".gitignore", "/bazel-*\nMODULE.bazel.lock\n")
    own.package(".", "", MODEL)
    git(own.root, "init")
    flags = {"Good": "[]", "Broken": "[", "Slower": repr(SLOWER.split())}
    commits = [
        commit(own.root, subject, **{"BUILD.bazel": LOAD + BUILD.replace("FLAGS", text)})
        for subject, text in flags.items()
    ]
    own.write("conv.tflite", "An edit that isn't committed.")
    printed = own.bench("bisect", "//:counted", "--good=HEAD~2", "--bad=HEAD", status=1).stdout
    assert f"were skipped:\n  {commits[1][:12]} Broken\n  {commits[2][:12]} Slower" in printed
    assert git(own.root, "status", "--porcelain") == "M conv.tflite"
    printed = own.bench("bisect", "//:counted", "--good=HEAD~2", "--bad=HEAD~").stdout
    assert f"The first bad commit is {commits[1][:12]}" in printed


@pytest.mark.slow
def test_a_release_that_isnt_declared_is_pinned_on_first_use(workspace, tmp_path):
    build = """
    iree_model(name = "abs", src = "abs.mlir")
    iree_module(name = "module", src = ":abs")
    iree_benchmark(name = "compiled", module = ":module", compile_only = True)
    """
    workspace.package("named", build)
    arguments = "ab", "//named:compiled", "--base_compiler=3.11", "--threshold=code_size=50%"
    finished = workspace.bench(*arguments, "--threshold=module_size=50%", "--output", tmp_path)
    assert "compiler: 3.11.0" in finished.stdout
    (flag,) = set(
        re.findall(r"--repo_env=\w+=3.11.0,\w{64},\w{64}", (tmp_path / "base.json").read_text())
    )
    use = f"--{RULES}compilers:use={RULES}compilers:release_base"
    assert "Checksum was" in workspace.error("//named:module", use, flag[:-64] + "0" * 64)
