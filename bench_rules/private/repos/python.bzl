"""A private copy of a Python interpreter and its standard library."""

visibility("private")

_CANDIDATES = ["python3", "python3.13", "python3.12", "python3.11"]
_SUPPORTED = "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))"

# Shell to sh and a docstring to Python. py_test's usual first line needs a python3 on PATH.
_SHEBANG = """\
#!/bin/sh
''':'
[ ! -d "$0.runfiles" ] || RUNFILES_DIR=$(CDPATH= cd "$0.runfiles" && pwd)
export RUNFILES_DIR PYTHONDONTWRITEBYTECODE=1
unset PYTHONHOME
exec "$RUNFILES_DIR/{repository}/bin/python3" "$0" "$@"
'''"""

_BUILD = """\
load("@rules_python//python:defs.bzl", "py_runtime", "py_runtime_pair")

package(default_visibility = ["//visibility:public"])

# lib is one input, not a thousand. Bazel 7 doesn't look inside a directory, so DIGEST speaks for it.
filegroup(name = "files", srcs = ["DIGEST", "bin/python3", "lib", "pyvenv.cfg"])

# The rest is for this repository's own py_tests.
py_runtime(
    name = "runtime",
    files = [":files"],
    interpreter = "bin/python3",
    python_version = "PY3",
    stub_shebang = {shebang},
)

py_runtime_pair(name = "runtimes", py3_runtime = ":runtime")

toolchain(
    name = "toolchain",
    toolchain = ":runtimes",
    toolchain_type = "@rules_python//python:toolchain_type",
)
"""

def _find_interpreter(rctx):
    chosen = rctx.path(rctx.attr.interpreter) if rctx.attr.interpreter else rctx.getenv("IREE_BENCH_PYTHON")
    for python in [chosen] if chosen else [rctx.which(name) for name in _CANDIDATES]:
        if python and rctx.execute([python, "-I", "-c", _SUPPORTED]).return_code == 0:
            return python
    fail("rules_iree_bench needs Python 3.11, 3.12 or 3.13, and %s. Put one on PATH, name one with --repo_env=IREE_BENCH_PYTHON=PATH, or pin one with iree.python in MODULE.bazel." % (
        "%s isn't one" % chosen if chosen else "PATH has none"
    ))

def _python_repository_impl(rctx):
    rctx.watch(rctx.attr._snapshot)
    rctx.report_progress("Copying the interpreter")
    result = rctx.execute([_find_interpreter(rctx), "-I", rctx.path(rctx.attr._snapshot)])
    if result.return_code:
        fail("rules_iree_bench can't use this Python: " + result.stderr)
    rctx.file("BUILD.bazel", _BUILD.format(shebang = repr(_SHEBANG.format(repository = rctx.name))))

python_repository = repository_rule(
    implementation = _python_repository_impl,
    attrs = {
        "interpreter": attr.label(doc = "Defaults to $IREE_BENCH_PYTHON, then to the first that fits on PATH."),
        "_snapshot": attr.label(default = ":snapshot_python.py"),
    },
    configure = True,
)
