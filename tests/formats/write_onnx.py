"""write_onnx.py FILE: a small ONNX model."""

import sys

import onnx

from tests.support import onnx_models

onnx.save(onnx_models.dense(), sys.argv[1])
