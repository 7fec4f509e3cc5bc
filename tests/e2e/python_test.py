import re
import shutil

import pytest

from tests.support.workspace import RULES

OWN_TOOLS = """
load("@rules_python//python:defs.bzl", "py_runtime", "py_runtime_pair")
py_runtime(name = "theirs", interpreter_path = "/bin/echo", python_version = "PY3")
py_runtime_pair(name = "pair", py3_runtime = ":theirs")
toolchain(name = "t", toolchain = ":pair", toolchain_type = "@rules_python//python:toolchain_type")

iree_model(name = "m", src = "abs.mlir")
iree_module(name = "module", src = ":m")
iree_benchmark(name = "test", module = ":module", flags = QUICK)
"""
TRAP = "raise SystemExit('The wrong file was imported.')"


@pytest.fixture
def opinionated(workspace):
    """With a Python toolchain that can't run ours, and a tools folder that would shadow ours."""
    names = ["__init__.py", "iree_bench/__init__.py", "msgspec.py"]
    workspace.package("tools", OWN_TOOLS, dict.fromkeys(names, TRAP))
    workspace.extend_module("""
    bazel_dep(name = "rules_python", version = "0.22.1")
    register_toolchains("//tools:t")""")
    yield workspace
    workspace.extend_module("")
    shutil.rmtree(workspace.root / "tools")


def test_the_users_python_and_flags_dont_reach_our_tools(opinionated):
    flags = [
        *("--compilation_mode=dbg", "--stamp", "--define=a=b", "--extra_toolchains=//tools:t"),
        *(f"--action_env=PYTHONPATH={opinionated.root}/tools", "--test_env=PYTHONHOME=/nowhere"),
    ]
    assert opinionated.results("//tools:test", flags=flags)["test"]["status"] == "ok"
    plain = opinionated.actions("IreeCompile", "//tools:module")
    assert opinionated.actions("IreeCompile", "//tools:module", "-c", "dbg", "--stamp") == plain


def test_no_toolchain_of_pythons_is_resolved(workspace):
    """Resolving one would download a second Python."""
    workspace.package("plain", OWN_TOOLS[OWN_TOOLS.index("iree_model") :])
    needed = workspace.bazel("cquery", f"deps(//plain:test + {RULES}tools:bench)").stdout
    assert "iree_bench_python" in needed
    assert not re.search(r"rules_python|tools/python:", needed)


def test_pips_settings_for_other_environments_dont_stop_ours(workspace, monkeypatch, tmp_path):
    settings = {"REQUIRE_VIRTUALENV": "1", "REQUIRE_HASHES": "1", "USER": "1"}
    settings |= {"PREFIX": str(tmp_path), "ROOT": str(tmp_path)}
    monkeypatch.setattr(workspace, "environment", {f"PIP_{x}": settings[x] for x in settings})
    workspace.extend_module("""
    iree.wheel_file(name = "six", requirement = "six==1.16.0", path = "six.py",
        sha256 = "4ce39f422ee71467ccac8bed76beb05f8c321c7f0ceda9279ae2dfa3670106b3")
    use_repo(iree, "six")""")
    workspace.bazel("build", "--disk_cache=", "@six", f"{RULES}tools/locks:test")
    workspace.extend_module("")
    assert [*workspace.root.glob("bazel-out/*/bin/external/*/tools/locks/test/*/pytest")]
    assert not [*tmp_path.iterdir()]


def test_the_interpreter_and_its_library_are_inputs(workspace):
    files = workspace.bazel("cquery", f"kind('source file', deps({RULES}tools:bench))").stdout
    for name in ("bin/python3", "lib", "DIGEST"):
        assert f"iree_bench_python//:{name} " in files


@pytest.mark.slow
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
