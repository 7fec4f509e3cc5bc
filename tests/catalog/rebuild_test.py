"""Rebuilt files are the same each time, and are what they claim to be."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from architectures.main import Recipe, write
from iree_bench.sources.source import open_source

FORMATS = {
    "keras": "keras",
    "savedmodel": "savedmodel",
    "savedmodel_v1": "savedmodel",
    "stablehlo": "stablehlo",
    "tflite": "tflite",
    "tflite_int8": "tflite",
    "tflite_uint8": "tflite",
}


def rebuild():
    for encoding in FORMATS:
        network = "MobileNet" if encoding == "keras" else "person_detect"
        with tempfile.TemporaryDirectory() as scratch:
            write(Recipe(network, encoding, ["1x96x96x1xi8"]), None, Path(encoding), Path(scratch))


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    made = [tmp_path_factory.mktemp(name) for name in ("first", "second")]
    for folder in made:
        subprocess.run([sys.executable, __file__], cwd=folder, check=True)
    return made


@pytest.mark.parametrize("encoding", FORMATS)
def test_two_processes_write_the_same_file(folders, encoding, tmp_path):
    first, second = (folder / encoding for folder in folders)
    assert first.read_bytes() == second.read_bytes()
    assert open_source(first, tmp_path).format == FORMATS[encoding]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_a_quantized_model_has_no_floats(folders, dtype):
    from tensorflow.lite.tools import flatbuffer_utils

    graph = flatbuffer_utils.read_model(str(folders[0] / f"tflite_{dtype}")).subgraphs[0]
    types = {flatbuffer_utils.type_to_name(tensor.type).lower() for tensor in graph.tensors}
    assert types == {dtype, "int32"}


if __name__ == "__main__":
    rebuild()
