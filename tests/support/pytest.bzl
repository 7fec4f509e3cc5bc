"""Runs pytest as a python_test."""

load("//bench_rules/private:python_rules.bzl", "python_test")

visibility("//tests/...")

_MAIN = Label(":pytest_main.py")

_NETWORK_SETTINGS = [
    "HF_ENDPOINT",
    "HF_HUB_DISABLE_XET",
    "HOME",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "IREE_BENCH_BAZELISK_MIRROR",
    "IREE_BENCH_BOOTSTRAP",
    "IREE_BENCH_DEBIAN_MIRROR",
    "IREE_BENCH_HOME",
    "IREE_BENCH_LLVM",
    "IREE_BENCH_PYTHON",
    "IREE_BENCH_QEMU",
    "NODE_EXTRA_CA_CERTS",
    "NO_PROXY",
    "PATH",
    "PIP_CERT",
    "PIP_INDEX_URL",
    "SSL_CERT_FILE",
    "USE_BAZEL_VERSION",
    "XDG_CACHE_HOME",
    "http_proxy",
    "https_proxy",
    "no_proxy",
]

def pytest_test(name, srcs = None, deps = [], size = "small", args = [], **kwargs):
    """Declares a test.

    Args:
      name: The test's name.
      srcs: Defaults to `<name>.py`.
      deps: What it imports, besides pytest and hypothesis.
      size: The test's size.
      args: For pytest.
      **kwargs: For python_test.
    """
    srcs = srcs or [name + ".py"]
    python_test(
        name = name,
        size = size,
        srcs = srcs,
        main = _MAIN,
        args = args + ["$(rootpath %s)" % src for src in srcs if src.endswith("_test.py")],
        visibility = ["//tests:__pkg__"],
        deps = deps + ["//tests/support:rationing", "//tests/support:root", "//tools/locks:test"],
        **kwargs
    )

def unsandboxed_test(name, env_inherit = [], tags = [], has_slow_cases = False, **kwargs):
    """Declares a test that starts Bazel or a package manager, with the user's network settings.

    It reads the checkout itself, which Bazel can't track, so it always runs.

    Args:
      name: The test's name.
      env_inherit: More variables to pass on.
      tags: More tags.
      has_slow_cases: Leaves the cases that are marked `slow` to the manual test `<name>_slow`.
      **kwargs: For pytest_test.
    """
    kwargs |= {"env_inherit": _NETWORK_SETTINGS + env_inherit, "size": "large", "timeout": "eternal"}
    tags = tags + ["external", "local"]
    pytest_test(name = name, args = ["-m='not slow'"] if has_slow_cases else [], tags = tags, **kwargs)
    if has_slow_cases:
        pytest_test(name = name + "_slow", args = ["-m=slow"], tags = depset(tags + ["manual"]).to_list(), **kwargs)
