"""A private copy of a Python interpreter and its standard library."""

load(":host.bzl", "host_architecture")

visibility("private")

# The build that rules_python 2.3 has for 3.11. Its own extension would choose by the user's version of rules_python.
_PINNED = "https://github.com/astral-sh/python-build-standalone/releases/download/20260414/cpython-3.11.15+20260414-%s-unknown-linux-gnu-install_only.tar.gz"
_CHECKSUMS = {
    "aarch64": "77836944ae15b74e0b25bdc68a4703a340f2ccb684effc0f45fbd7910e1a1f39",
    "x86_64": "8b14030dd3af9ea7f7c51b4c90feb04afd8a8f45435727e67b875270bd08f3bc",
}

_SUPPORTED = "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))"

_BUILD = """\
package(default_visibility = ["//visibility:public"])

# lib is one input, not a thousand. Bazel 7 doesn't look inside a directory, so DIGEST speaks for it.
filegroup(name = "files", srcs = ["DIGEST", "bin/python3", "lib", "pyvenv.cfg"])
"""

def _download_pinned(rctx):
    architecture = host_architecture(rctx)
    url = _PINNED % architecture
    if not rctx.download_and_extract(url, "pinned", sha256 = _CHECKSUMS[architecture], allow_fail = True).success:
        fail("rules_iree_bench can't download its Python from %s. Put that file in a --distdir, or use this machine's Python with --repo_env=IREE_BENCH_PYTHON=python3." % url)
    return rctx.path("pinned/python/bin/python3")

def _find_interpreter(rctx):
    python = rctx.path(rctx.attr.interpreter) if rctx.attr.interpreter else rctx.getenv("IREE_BENCH_PYTHON")
    if not python:
        return _download_pinned(rctx)
    if rctx.execute([python, "-I", "-c", _SUPPORTED]).return_code:
        fail("rules_iree_bench needs Python 3.11, 3.12 or 3.13, and %s isn't one. Name another, or leave out iree.python and IREE_BENCH_PYTHON to get the pinned one." % python)
    return python

def _python_repository_impl(rctx):
    rctx.watch(rctx.attr._snapshot)
    rctx.report_progress("Copying the interpreter")
    result = rctx.execute([_find_interpreter(rctx), "-I", rctx.path(rctx.attr._snapshot)])
    if result.return_code:
        fail("rules_iree_bench can't use this Python: " + result.stderr)
    rctx.file("BUILD.bazel", _BUILD)

python_repository = repository_rule(
    implementation = _python_repository_impl,
    attrs = {
        "interpreter": attr.label(doc = "Defaults to $IREE_BENCH_PYTHON, then to the pinned one."),
        "_snapshot": attr.label(default = ":snapshot_python.py"),
    },
    configure = True,
)
