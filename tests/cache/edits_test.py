"""An edit reruns exactly what depends on it."""

import numpy as np
import pytest

from tests.cache.project import recording, writing_to
from tests.support import tflite_models

# A real earlier release, for Python 3.11 to 3.13.
OLDER_COMPILER = """iree-base-compiler==3.13.0 \\
    --hash=sha256:6e1f83dc404f5dcdd76354a869cbbb389bd3f93b4623096de3195799ceb323a7 \\
    --hash=sha256:d09d2ebd8955d3eeeab5677007c3d26830c8585c61a0e0ccdfc020b63c129e6f
"""
EMULATION = "lite_emulated.run.json"


@pytest.fixture
def project(second):
    return second.project


@pytest.fixture
def rerun_by(project, cache):
    def edit(paths, change):
        """What a build runs once a file or a list of files is changed. The change is undone."""
        originals = {
            path: path.read_bytes() for path in (paths if type(paths) is list else [paths])
        }
        for path, original in originals.items():
            assert change(original) != original
            path.write_bytes(change(original))
        try:
            with recording(cache) as ran:
                project.bazel("build", "//...", "--config=ci", *writing_to(cache))
        finally:
            for path, original in originals.items():
                path.write_bytes(original)
        return ran

    return edit


def replacing(old, new):
    return lambda text: text.replace(old.encode(), new.encode())


def commented(text):
    return text + b"# An edit.\n"


def test_a_model(project, rerun_by):
    ran = rerun_by(project.root / "lite.tflite", lambda _: tflite_models.classifier(seed=1))
    assert ran == {"lite.mlirbc", "lite.reference", "lite_host.vmfb", "lite_board.vmfb", EMULATION}


def test_an_onnx_side_file(project, rerun_by):
    def negated(weights):
        return (-np.frombuffer(weights, np.float32)).tobytes()

    ran = rerun_by(project.root / "net.weights", negated)
    assert ran == {"net.mlirbc", "net.reference", "net_host.vmfb"}


def test_a_flag(project, rerun_by):
    change = replacing("flags = []", 'flags = ["--iree-opt-level=O2"]')
    assert rerun_by(project.root / "BUILD.bazel", change) == {"net_host.vmfb"}


def test_a_platform(project, rerun_by):
    ran = rerun_by(project.root / "BUILD.bazel", replacing('"+f"', '"+f", "+c"'))
    assert ran == {"board.iree_platform.vmfb", "board.libcalls.o", "lite_board.vmfb", EMULATION}


def test_an_importers_code(project, rerun_by):
    # Its output is the same, so no compile follows.
    importer = project.rules / "tools/iree_bench/formats/onnx/graphs.py"
    assert rerun_by(importer, commented) == {"net.mlirbc", "net.reference"}


def test_all_that_no_cached_action_runs(project, rerun_by):
    patterns = [f"{name}/*.py" for name in ("cli", "compare", "history", "report", "run", "tune")]
    patterns += ["bazel/*.py", "devices/ssh.py", "harness/sampler.py", "results/schema.py"]
    found = [[*(project.rules / "tools/iree_bench").glob(pattern)] for pattern in patterns]
    assert all(found)
    assert rerun_by([file for files in found for file in files], commented) == set()


@pytest.mark.slow
def test_the_compilers_version(project, rerun_by):
    lock = project.rules / "tools/locks/iree_compiler.txt"
    assert rerun_by(lock, lambda _: OLDER_COMPILER.encode()) == {
        *("site-packages", "iree-compile", "iree-lld", "iree-opt", "libIREECompiler.so"),
        *("ockl.bc", "ocml.bc"),
        *("lite_host.vmfb", "lite_board.vmfb", "net_host.vmfb", "abs_cuda.vmfb"),
        *("board.iree_platform.vmfb", "x86_64.iree_platform.mlir", EMULATION),
        # These importers are part of the compiler, and TFLite's asks it which operators it takes.
        *("net.mlirbc", "net.reference", "abs.mlirbc", "lite.mlirbc", "lite.reference"),
    }
