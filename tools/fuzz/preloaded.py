"""Loads what is slow to load, once, in the process from which each graph's own is forked."""

import importlib

from iree_bench.formats.onnx import sessions
from iree_bench.mlir import iree_wheel

iree_wheel.load_no_dialect_classes()
for name in "fuzz.search", "iree.compiler.extras.onnx_importer", "ml_dtypes":
    importlib.import_module(name)
sessions.load()
