"""Each model that is among this test's data went through the rules, and matched its framework."""

import json
from pathlib import Path

import pytest

REFERENCES = {
    "h5": "keras",
    "jax_export": "XLA",
    "jax_script": "XLA",
    "keras": "keras",
    "mlir": "iree-base-compiler",
    "onnx": "onnxruntime",
    "outside": "onnxruntime",
    "preset": "onnxruntime",
    "pt2": "torch",
    "savedmodel_archive": "tensorflow",
    "savedmodel_folder": "tensorflow",
    "stablehlo": "XLA",
    "tflite": "ai-edge-litert",
    "torch_script": "torch",
}
OUTCOMES = sorted(Path("tests/formats").glob("*.run.json"))
assert OUTCOMES


@pytest.mark.parametrize("path", OUTCOMES, ids=lambda path: path.name)
def test_verified(path):
    check = json.loads(path.read_text())["check"]
    model = path.name.partition("-")[0]
    assert check["verdict"] == ("cross-checked" if model == "mlir" else "verified")
    assert REFERENCES[model] in check["reference"]
