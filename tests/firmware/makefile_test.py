"""A library in firmware that Debian's GCC builds, on QEMU's model of a whole board."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from iree_bench.formats.tflite.model import TfliteModel
from tests.support import tflite_models
from tests.support.libraries import Library
from tests.support.workspace import CHECKOUT

EXAMPLE = CHECKOUT / "examples/firmware"


@pytest.fixture(scope="module")
def run():
    root = subprocess.check_output(["tests/firmware/install_toolchain"], text=True).strip()
    libraries = [*Path(root).glob("**/lib/*-linux-gnu")]
    settings = {
        "PATH": f"{root}/usr/bin:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
    }

    def run(*command):
        finished = subprocess.run(
            command, env=os.environ | settings, capture_output=True, text=True, timeout=120
        )
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout + finished.stderr

    return run


@pytest.mark.parametrize("preset", [None, "speed"])
def test_the_examples_firmware_prints_its_answer(tmp_path, run, preset):
    built = Library(TfliteModel, tmp_path, EXAMPLE / "digits.tflite").build(
        "cortex_m4", preset, "digits"
    )
    skipped = shutil.ignore_patterns("bazel-*", "*.elf")
    folder = shutil.copytree(EXAMPLE, tmp_path / "example", ignore=skipped)
    assert "It is a 7." in run("make", "-C", folder, f"MODEL={built.folder}", "run")


def test_flash_is_what_size_says(tmp_path, run):
    built = Library(TfliteModel, tmp_path, tflite_models.classifier()).build()
    text, data, bss = run("arm-none-eabi-size", built.compiled.output).splitlines()[1].split()[:3]
    assert (int(text) + int(data), bss) == (built.sizes["flash"], "0")
