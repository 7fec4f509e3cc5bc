"""Which benchmarks a command line names by themselves."""

import pytest

from iree_bench.bazel.patterns import named_alone

LABELS = ["//:top", "//a:b", "//a/c:c", "//a/c:d/e", "@other//x:y"]


@pytest.mark.parametrize(
    ("pattern", "named"),
    [
        ("//:top", ["//:top"]),
        ("@//a:b", ["//a:b"]),
        (":b", ["//a:b"]),
        ("b", ["//a:b"]),
        ("//a/c", ["//a/c:c"]),
        ("c", ["//a/c:c"]),
        ("c:d/e", ["//a/c:d/e"]),
        ("c/d/e", ["//a/c:d/e"]),
        ("@@other~//x:y", ["@other//x:y"]),
        *((each, []) for each in ["//...", "...", ":all", "//a:*", "c/...", "-//a:b", ":top"]),
    ],
)
def test_each_way_to_write_a_label(monkeypatch, pattern, named):
    monkeypatch.setenv("BUILD_WORKSPACE_DIRECTORY", "/workspace")
    monkeypatch.setenv("BUILD_WORKING_DIRECTORY", "/workspace/a")
    assert named_alone([pattern], LABELS) == named
