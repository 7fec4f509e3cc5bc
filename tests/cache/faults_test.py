"""A bad cache costs time, and never a wrong result or a failed build."""

import concurrent.futures
import json
import os
import shutil
import signal
import time

import pytest

from cache.local_cache import LocalCache
from tests.cache.project import outputs_named_in, writing_to
from tests.support.workspace import scratch_folder

pytestmark = pytest.mark.slow


@pytest.fixture
def faulty(first, cache):
    """A copy of the full cache, for a project that has built nothing."""
    first.project.bazel("clean")
    # The cache holds a gigabyte of wheels, so the copy is made of links and is deleted at once.
    with scratch_folder() as folder:
        shutil.copytree(cache.entries, folder / "entries", copy_function=os.link)
        with LocalCache(folder) as faulty:
            yield faulty


@pytest.fixture
def assert_unharmed(first, faulty):
    # Where it downloads least, it depends most on the cache.
    settings = ["--config=ci", *writing_to(faulty), "--nozip_undeclared_test_outputs"]

    def test(*flags):
        first.project.bazel("test", *settings, *flags, "--", "//:lite_timed")
        outputs = first.project.root / "bazel-testlogs/lite_timed/test.outputs"
        (result,) = json.loads((outputs / "result.json").read_bytes())["results"]
        assert result["check"]["verdict"] == "verified"
        assert result["digests"] == first.results["lite_timed"]["digests"]

    return test


def forget_the_compile(cache):
    """So that a local action needs the import, which the cache claims to have."""
    entries = [e for e in cache.entries.glob("ac/*") if "lite_host.vmfb" in outputs_named_in(e)]
    assert entries
    for entry in entries:
        entry.unlink()


def test_down(faulty, assert_unharmed):
    faulty.send(signal.SIGKILL)
    assert_unharmed("--remote_retries=0")


def test_too_slow_to_answer(faulty, assert_unharmed):
    faulty.send(signal.SIGSTOP)
    assert_unharmed("--remote_timeout=1s", "--remote_retries=0")


def test_killed_mid_build(faulty, assert_unharmed):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        build = pool.submit(assert_unharmed)
        while not build.done() and not faulty.requests():
            time.sleep(0.001)
        assert not build.done()
        faulty.send(signal.SIGKILL)
        build.result()


def test_killed_with_outputs_that_were_never_downloaded(first, faulty, assert_unharmed):
    first.project.bazel("build", "//:lite_timed", "--config=ci", *writing_to(faulty))
    faulty.send(signal.SIGKILL)
    assert_unharmed()


def test_bench_run_survives_that_too(first, faulty):
    flags = ["--config=ci", *writing_to(faulty)]
    first.project.bazel("build", "//:lite_timed", *flags)
    faulty.send(signal.SIGKILL)
    assert first.project.results("//:lite_timed", flags=flags)["lite_timed"]["status"] == "ok"


@pytest.mark.parametrize("needed_by", ["test", "compile"])
def test_evicted_files(faulty, assert_unharmed, needed_by):
    if needed_by == "compile":
        forget_the_compile(faulty)
    shutil.rmtree(faulty.entries / "cas")
    assert_unharmed()


@pytest.mark.parametrize("downloads", ["minimal", "toplevel"])
@pytest.mark.parametrize("kind", ["ac", "cas"])
def test_corrupt_entries(faulty, assert_unharmed, kind, downloads):
    if downloads == "toplevel":
        forget_the_compile(faulty)
    for entry in faulty.entries.glob(f"{kind}/*"):
        reversed_bytes = entry.read_bytes()[::-1]
        entry.unlink()  # The sound cache has a link to the same file.
        entry.write_bytes(reversed_bytes)
    assert_unharmed(f"--remote_download_outputs={downloads}")
