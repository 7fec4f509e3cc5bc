"""What doesn't end by itself is ended, and leaves nothing running."""

import contextlib
import os
import signal
import time
from pathlib import Path

from tests.support import onnx_models
from tests.support.workspace import RULES

BUILD = """
iree_model(name = "m", src = "abs.mlir")
iree_module(name = "stopped", src = ":m")
iree_benchmark(name = "slow", module = ":stopped", flags = ["--benchmark_min_time=987s"])
iree_benchmark(name = "quick", module = ":stopped", flags = QUICK)

iree_model(name = "endless", src = "endless.onnx", reference_timeout = 1)
iree_module(name = "endless_module", src = ":endless")
iree_benchmark(name = "endless_test", module = ":endless_module")
"""


def running(*words):
    """The processes whose command lines have all the words."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            line = file.read_bytes()
            if all(os.fsencode(word) in line for word in words):
                found.append(file.parent.name)
    return found


def write_package(workspace):
    workspace.package("stop", BUILD, {"endless.onnx": onnx_models.endless().SerializeToString()})


def test_sigterm_ends_bazel_and_the_model_and_frees_the_device(workspace):
    write_package(workspace)
    model = "iree-benchmark-module", "stopped.vmfb", "--benchmark_min_time=987s"
    with workspace.start("run", f"{RULES}tools:bench", "--", "run", "//stop:slow") as bench:
        while not running(*model):
            assert bench.poll() is None
            time.sleep(0.1)
        bench.terminate()  # It alone, and not its process group.
    assert bench.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)
    assert not running(*model)
    workspace.bazel("--noblock_for_lock", "test", "//stop:quick")


def test_a_reference_that_never_ends_is_stopped(workspace):
    write_package(workspace)
    reason = workspace.results("//stop:endless_test", status=1)["endless_test"]["reason"]
    assert "Computing the reference failed: //stop:endless: " in reason
    assert "reference_timeout" in reason
