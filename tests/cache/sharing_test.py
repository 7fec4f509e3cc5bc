"""A second machine does nothing that the first has done."""

import hashlib
import re
from pathlib import Path

import pytest

from tests.cache.project import writing_to

BUILT = "kind('iree_model|iree_module', //:all)"
MODULES = {"lite_host.vmfb", "lite_board.vmfb", "net_host.vmfb", "abs_cuda.vmfb"}
IMPORTS = {"lite.mlirbc", "net.mlirbc", "abs.mlirbc"}


def built_files(project):
    listed = project.bazel("cquery", BUILT, "--output=files").stdout.split()
    return {Path(path).name: project.root / path for path in listed}


def test_nothing_deterministic_runs_again(first, second):
    references = {"lite.reference", "net.reference"}
    assert first.ran >= IMPORTS | MODULES | references | {"lite_emulated.run.json"}
    assert second.ran == set()


def test_a_cache_hit_installs_nothing(first, second):
    assert "site-packages" in first.ran
    assert {"tflite", "onnx", "zig", "iree_compiler"} <= first.installed
    # What is left is for `bench` and the tests, which really run.
    assert second.installed == {"cli", "run"}


def test_only_what_is_read_is_downloaded(second):
    assert second.downloaded & (IMPORTS | MODULES) == MODULES - {"abs_cuda.vmfb"}


def test_timed_benchmarks_really_run_again(first, second):
    for name in ("lite_timed", "net_timed"):
        before, after = first.results[name], second.results[name]
        assert after["check"]["verdict"] == "verified"
        assert after["digests"] == before["digests"]
        assert after["metrics"]["latency"]["samples"] != before["metrics"]["latency"]["samples"]
    counts = [each.results["lite_emulated"]["metrics"] for each in (first, second)]
    assert counts[0]["kernel_instructions"] == counts[1]["kernel_instructions"]


@pytest.mark.slow
def test_a_compile_time_says_whether_it_is_cached(first, cache):
    def is_cached():
        result = first.project.results("//timing:test", flags=writing_to(cache))["test"]
        return result["metrics"]["compile_time"].get("cached", False)

    build = """
    iree_model(name = "m", src = "abs.mlir")
    iree_module(name = "module", src = ":m")
    iree_benchmark(name = "test", module = ":module", compile_only = True)"""
    first.project.package("timing", build)
    assert not is_cached()
    assert is_cached()
    first.project.bazel("clean")
    test = ["test", "//timing:test", "--test_output=all", *writing_to(cache)]
    assert "(cached)" in first.project.bazel(*test).stdout


@pytest.mark.slow
def test_uncached_builds_in_two_folders_give_the_same_bytes(first, second, cache):
    def digests(project):
        files = built_files(project).items()
        return {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files}

    first.project.bazel("build", "//:all", *writing_to(cache))
    second.project.bazel("clean")
    second.project.bazel("build", *(f"//:{Path(name).stem}" for name in IMPORTS | MODULES))
    assert digests(second.project).keys() == IMPORTS | MODULES
    assert digests(second.project) == digests(first.project)


def test_a_reader_writes_nothing(first, cache):
    first.project.package("unseen", 'iree_model(name = "unseen", src = "abs.mlir")')
    reading = ["--config=remote-cache", f"--remote_cache={cache.url}"]
    before = len(cache.requests())
    first.project.bazel("build", "//unseen", *reading)
    requests = {(method, status) for method, _, status in cache.requests()[before:]}
    assert requests - {("GET", "200")} == {("GET", "404")}  # The wheels may be there.


@pytest.mark.slow
def test_the_disk_cache(second):
    for _ in range(2):
        second.project.bazel("clean")
        printed = second.project.bazel("build", "//:abs_cuda", "--config=disk-cache").stderr
    assert re.search(r"processes: \d+ disk cache hit, \d+ internal\.", printed)
