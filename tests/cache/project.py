"""A user's project beside its own copy of the rules, and what its builds really run."""

import contextlib
import re

import onnx

from speed.copying import copy_checkout
from tests.support import onnx_models, tflite_models
from tests.support.workspace import ABS, CHECKOUT, LOAD, Workspace

BUILD = """
iree_platform(name = "board", triple = "riscv32-unknown-elf", cpu = "generic-rv32",
              abi = "ilp32f", cpu_features = ["+m", "+f"])

iree_model(name = "lite", src = "lite.tflite")
iree_module(name = "lite_host", src = ":lite")
iree_module(name = "lite_board", src = ":lite", platform = ":board")
iree_benchmark(name = "lite_timed", module = ":lite_host", flags = QUICK)
iree_benchmark(name = "lite_emulated", module = ":lite_board")

iree_model(name = "net", src = "net.onnx", data = ["net.weights"])
iree_module(name = "net_host", src = ":net", flags = [])
iree_benchmark(name = "net_timed", module = ":net_host", flags = QUICK)

iree_model(name = "abs", src = "abs.mlir")
iree_module(name = "abs_cuda", src = ":abs", platform = P + "cuda")
"""


@contextlib.contextmanager
def new_project(folder, environment=()):
    copy_checkout(CHECKOUT, folder / "rules")
    project = Workspace(folder / "project", dict(environment), folder / "rules", disk_cache="")
    project.write("BUILD.bazel", LOAD + BUILD)
    project.write("lite.tflite", tflite_models.classifier())
    project.write("abs.mlir", ABS)
    net = project.root / "net.onnx"
    onnx.save(onnx_models.dense(), net, save_as_external_data=True, location="net.weights")
    try:
        yield project
    finally:
        project.bazel("shutdown")


def writing_to(cache):
    return ["--config=remote-cache-write", f"--remote_cache={cache.url}"]


def outputs_named_in(entry):
    """The base names in an action's entry, leaving out the descriptions beside the real outputs."""
    names = re.findall(rb"bazel-out/[\w/.~+-]*/([\w.-]+)", entry.read_bytes())
    return {name.decode() for name in names if not name.endswith((b"import.json", b"compile.json"))}


@contextlib.contextmanager
def recording(cache):
    """Yields a set that ends up with the outputs of the actions that ran, as each is uploaded."""
    before, ran = len(cache.requests()), set()
    yield ran
    for method, entry, _ in cache.requests()[before:]:
        if method == "PUT" and entry.startswith("ac/"):
            ran |= outputs_named_in(cache.entries / entry)
