"""Each model that is among this test's data went through the rules, and matched its framework."""

import json
from pathlib import Path

import pytest

REFERENCES = {
    "h5": "keras",
    "jax_export": "XLA",
    "jax_script": "XLA",
    "keras": "keras",
    "pt2": "torch",
    "savedmodel_archive": "tensorflow",
    "savedmodel_folder": "tensorflow",
    "stablehlo": "XLA",
    "torch_script": "torch",
}
OUTCOMES = sorted(Path("tests/formats").glob("*.run.json"))
assert OUTCOMES


@pytest.mark.parametrize("path", OUTCOMES, ids=lambda path: path.name)
def test_verified(path):
    check = json.loads(path.read_text())["check"]
    assert check["verdict"] == "verified"
    assert check["reference"].startswith(REFERENCES[path.name.partition("_benchmark")[0]])
