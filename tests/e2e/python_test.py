import shutil

from tests.support.workspace import RULES

OWN_TOOLCHAIN = """
load("@rules_python//python:defs.bzl", "py_runtime", "py_runtime_pair")
py_runtime(name = "broken", interpreter_path = "/bin/false", python_version = "PY3")
py_runtime_pair(name = "pair", py3_runtime = ":broken")
toolchain(name = "t", toolchain = ":pair", toolchain_type = "@rules_python//python:toolchain_type")
"""


def test_the_tools_ignore_the_users_own_python_toolchain(workspace):
    workspace.write("python/BUILD.bazel", OWN_TOOLCHAIN)
    workspace.extend_module("""
    bazel_dep(name = "rules_python", version = "2.3.2")
    register_toolchains("//python:t")""")
    try:
        assert "usage: bench" in workspace.bench("--help").stdout
    finally:
        workspace.extend_module("")


def test_the_interpreter_and_its_library_are_inputs(workspace):
    files = workspace.bazel("cquery", f"kind('source file', deps({RULES}tools:bench))").stdout
    for name in ("bin/python3", "lib", "DIGEST"):
        assert f"iree_bench_python//:{name} " in files


def test_an_interpreter_given_by_label_is_the_one_used(workspace, new_workspace):
    output_base = workspace.root.with_suffix(".out")
    workspace.bench("--help")
    (original,) = output_base.glob("external/*iree_bench_python/ORIGINAL")

    pinned = new_workspace()
    pinned.environment = {"IREE_BENCH_PYTHON": shutil.which("false")}
    assert "false isn't one" in pinned.error(f"{RULES}tools:bench")

    pinned.write("BUILD.bazel", "")
    (pinned.root / "python").symlink_to(original.read_text())
    pinned.extend_module('iree.python(interpreter = "//:python")')
    assert "usage: bench" in pinned.bench("--help").stdout
