"""NVIDIA's own assembler judges the CUDA kernels, which takes no GPU."""

import os
import re
import subprocess
import zipfile

import pytest


@pytest.fixture(scope="module")
def ptx():
    with zipfile.ZipFile("models/blazeface_cuda.vmfb") as module:
        (name,) = (name for name in module.namelist() if name.endswith("nvptx_fb.fb"))
        return re.search(rb"\.version [^\0]+", module.read(name))[0]


def assemble(text, gpu, folder):
    (source := folder / "kernels.ptx").write_bytes(text)
    command = [os.environ["PTXAS"], "--verbose", f"-arch={gpu}", "-o", os.devnull, source]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("gpu", ["sm_80", "sm_120"])
def test_every_kernel_assembles(ptx, gpu, tmp_path):
    finished = assemble(ptx, gpu, tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert finished.stderr.count("Compiling entry function") == ptx.count(b".entry ") > 30


def test_a_wrong_instruction_would_be_noticed(ptx, tmp_path):
    assert (
        "error" in assemble(ptx.replace(b"ld.global.", b"ld.globe.", 1), "sm_80", tmp_path).stderr
    )
